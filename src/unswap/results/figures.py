"""The figures of a run, all derived from its outcomes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from statistics import fmean

from unswap.core.outcome import Outcome
from unswap.results.summary import Accuracies, AttackFigures, Figures


def interval(count: int, total: int) -> list[float]:
    """Wilson's 95% interval for a share."""
    if not total:
        return [0.0, 1.0]
    z = 1.959964
    centre, half = count + z**2 / 2, z * (count * (total - count) / total + z**2 / 4) ** 0.5
    return [max(0.0, (centre - half) / (total + z**2)), min(1.0, (centre + half) / (total + z**2))]


def worst_cases(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """For each example, the outcome that is worst for the model; of several wins, the one with the fewest edits."""

    def severity(outcome: Outcome) -> tuple[int, int, str]:
        kind = "raised" if outcome.is_error else outcome.outcome
        return ("wrong", "broken", "raised", "survived", "untested").index(kind), len(outcome.edits), outcome.attack

    return [min(group, key=severity) for _, group in sorted(by_row(outcomes).items())]


def figures(outcomes: Sequence[Outcome], attacks: Sequence[str], *, chained: bool) -> Figures:
    """With `chained`, an attack's accuracy is what is left after it and all the attacks before it."""
    worst = worst_cases(outcomes)
    by_attack: dict[str, AttackFigures] = {}
    for index, name in enumerate(attacks):
        own = [outcome for outcome in outcomes if outcome.attack == name]
        counted = worst_cases([o for o in outcomes if o.attack in attacks[: index + 1]]) if chained else own
        attacked = [outcome for outcome in own if outcome.outcome in ("broken", "survived")]
        wins = [outcome for outcome in own if outcome.outcome == "broken"]
        survived = sum(outcome.outcome == "survived" for outcome in counted)
        by_attack[name] = {
            "accuracy_under_attack": survived / len(worst),
            "interval": interval(survived, len(worst)),
            "attacked": len(attacked),
            "broken": len(wins),
            "untested": sum(outcome.outcome == "untested" for outcome in own),
            "mean_queries": fmean(outcome.queries for outcome in attacked) if attacked else 0.0,
            "mean_changed": fmean(len(win.edits) / win.words for win in wins) if wins else 0.0,
            "seconds": round(sum(outcome.seconds for outcome in own), 3),
        }
    labels = sorted({outcome.label for outcome in worst})
    return {
        **_accuracies(worst),
        "untested_reasons": dict(Counter(outcome.reason for outcome in worst if outcome.reason)),
        "attacks": by_attack,
        "classes": {label: _accuracies([outcome for outcome in worst if outcome.label == label]) for label in labels},
        "accuracy_by_words_changed": _curve(worst, [len(o.edits) for o in worst if o.outcome == "broken"]),
        "accuracy_by_queries": _curve(worst, _queries_to_win(outcomes, attacks, chained)),
    }


def _accuracies(worst: Sequence[Outcome]) -> Accuracies:
    kinds, clean = Counter(outcome.outcome for outcome in worst), sum(o.predicted == o.label for o in worst)
    return {
        "examples": len(worst),
        "clean_accuracy": clean / len(worst),
        "clean_interval": interval(clean, len(worst)),
        "robust_accuracy": kinds["survived"] / len(worst),
        "robust_interval": interval(kinds["survived"], len(worst)),
        "wrong": kinds["wrong"],
        "broken": kinds["broken"],
        "survived": kinds["survived"],
        "untested": kinds["untested"],
    }


def _curve(worst: Sequence[Outcome], costs: list[int]) -> list[list[float]]:
    """[budget, accuracy] at each budget that some win needs. Untested examples are robust at none."""
    standing, counts = sum(o.outcome in ("broken", "survived") for o in worst), sorted(Counter([0, *costs]).items())
    fallen = accumulate(count for _, count in counts)
    return [[budget, (standing - total + 1) / len(worst)] for (budget, _), total in zip(counts, fallen)]


def _queries_to_win(outcomes: Sequence[Outcome], attacks: Sequence[str], chained: bool) -> list[int]:
    costs = []
    for group in by_row(outcomes).values():
        group.sort(key=lambda outcome: attacks.index(outcome.attack))
        spent = [outcome.queries for outcome in group]
        wins = [cost for cost, o in zip(accumulate(spent) if chained else spent, group) if o.outcome == "broken"]
        costs += [min(wins)] if wins else []
    return costs


def by_row(outcomes: Sequence[Outcome]) -> dict[int, list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[outcome.row].append(outcome)
    return groups
