"""The figures of a run, all derived from its outcomes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from math import sqrt
from statistics import fmean

from unswap.core.outcome import NO_ATTACK, Outcome
from unswap.results.summary import Accuracies, AttackFigures, Figures

Z_95 = 1.959964  # 95% of a normal distribution lies within this many deviations
_WORST_FIRST = ("wrong", "broken", "raised", "survived", "untested")


def interval(count: int, total: int) -> list[float]:
    """Wilson's 95% interval for a share."""
    if not total:
        return [0.0, 1.0]
    scale = total + Z_95**2
    centre = count + Z_95**2 / 2
    half_width = Z_95 * sqrt(count * (total - count) / total + Z_95**2 / 4)
    low = (centre - half_width) / scale
    high = (centre + half_width) / scale
    return [max(0.0, low), min(1.0, high)]


def by_row(outcomes: Sequence[Outcome]) -> dict[int, list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[outcome.row].append(outcome)
    return groups


def worst_cases(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """For each example, the outcome that is worst for the model; of several wins, the one with the fewest edits."""

    def order(outcome: Outcome) -> tuple[int, int, str]:
        kind = "raised" if outcome.is_error else outcome.outcome
        return _WORST_FIRST.index(kind), len(outcome.edits), outcome.attack

    groups = by_row(outcomes)
    return [min(groups[row], key=order) for row in sorted(groups)]


def figures(outcomes: Sequence[Outcome], attacks: Sequence[str], *, chained: bool) -> Figures:
    """With `chained`, an attack's accuracy is what is left after it and all the attacks before it."""
    worst = worst_cases(outcomes)
    by_attack = {}
    for index, name in enumerate(name for name in attacks if name != NO_ATTACK):
        own = _made_by([name], outcomes)
        counted = worst_cases(_made_by(attacks[: index + 1], outcomes)) if chained else own
        survivors = len(_ending_as("survived", counted))
        by_attack[name] = _attack_figures(own, survivors, examples=len(worst))
    by_class = {}
    for label in sorted({outcome.label for outcome in worst}):
        by_class[label] = _accuracies([outcome for outcome in worst if outcome.label == label])
    edits_to_win = [len(win.edits) for win in _ending_as("broken", worst)]
    return {
        **_accuracies(worst),
        "untested_reasons": dict(Counter(outcome.reason for outcome in worst if outcome.reason)),
        "attacks": by_attack,
        "classes": by_class,
        "accuracy_by_words_changed": _accuracy_by_budget(worst, edits_to_win),
        "accuracy_by_queries": _accuracy_by_budget(worst, _queries_to_win(outcomes, attacks, chained)),
    }


def _attack_figures(own: Sequence[Outcome], survivors: int, examples: int) -> AttackFigures:
    wins = _ending_as("broken", own)
    attacked = wins + _ending_as("survived", own)
    return AttackFigures(
        accuracy_under_attack=survivors / examples,
        interval=interval(survivors, examples),
        attacked=len(attacked),
        broken=len(wins),
        untested=len(_ending_as("untested", own)),
        mean_queries=_mean([outcome.queries for outcome in attacked]),
        mean_changed=_mean([min(len(win.edits) / max(win.words, 1), 1.0) for win in wins]),
        seconds=round(sum(outcome.seconds for outcome in own), 3),
    )


def _accuracies(worst: Sequence[Outcome]) -> Accuracies:
    verdicts = Counter(outcome.outcome for outcome in worst)
    correct = len([outcome for outcome in worst if outcome.predicted == outcome.label])
    was_attacked = all(outcome.attack != NO_ATTACK for outcome in worst)
    return Accuracies(
        examples=len(worst),
        clean_accuracy=correct / len(worst),
        clean_interval=interval(correct, len(worst)),
        robust_accuracy=verdicts["survived"] / len(worst) if was_attacked else None,
        robust_interval=interval(verdicts["survived"], len(worst)) if was_attacked else None,
        wrong=verdicts["wrong"],
        broken=verdicts["broken"],
        survived=verdicts["survived"],
        untested=verdicts["untested"],
    )


def _accuracy_by_budget(worst: Sequence[Outcome], costs: list[int]) -> list[list[float]]:
    """[budget, accuracy] at 0 and at each of the wins' `costs`. Untested examples are robust at no budget."""
    unbroken = len(_ending_as("broken", worst)) + len(_ending_as("survived", worst))
    wins_at = Counter(costs)
    curve = []
    for budget in sorted({0, *costs}):
        unbroken -= wins_at[budget]
        curve.append([budget, unbroken / len(worst)])
    return curve


def _queries_to_win(outcomes: Sequence[Outcome], attacks: Sequence[str], chained: bool) -> list[int]:
    """The cost of each broken example's cheapest win. In a chain, that includes the attacks that failed before it."""
    cheapest = []
    for group in by_row(outcomes).values():
        group.sort(key=lambda outcome: attacks.index(outcome.attack))
        costs = [outcome.queries for outcome in group]
        if chained:
            costs = list(accumulate(costs))
        costs_of_wins = [cost for cost, outcome in zip(costs, group) if outcome.outcome == "broken"]
        if costs_of_wins:
            cheapest.append(min(costs_of_wins))
    return cheapest


def _made_by(attacks: Sequence[str], outcomes: Sequence[Outcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.attack in attacks]


def _ending_as(verdict: str, outcomes: Sequence[Outcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.outcome == verdict]


def _mean(values: Sequence[float]) -> float:
    return fmean(values) if values else 0.0
