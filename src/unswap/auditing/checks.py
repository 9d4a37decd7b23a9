"""Signs that a model looks more robust than it is."""

from collections.abc import Sequence
from statistics import median
from typing import Any

import numpy as np

from unswap.auditing.trial import predict
from unswap.classifier import Classifier
from unswap.goal import lead
from unswap.outcome import AGAINST_DEFENSES, Outcome
from unswap.records.figures import worst_cases
from unswap.text import Input

SATURATED = 12  # beyond this margin a float32 probability has about 100 values left below 1


def noise_of(classifier: Classifier, texts: Sequence[Input]) -> float:
    """How much a margin differs between two calls, as a share of its size; 0 for a model that is not random."""
    first, second = (predict(classifier, texts[:16]) for _ in range(2))
    pairs = [(a, b) for a, b in zip(first, second) if not isinstance(a, str) and not isinstance(b, str)]
    if all(np.allclose(a, b, rtol=1e-3, atol=1e-3) for a, b in pairs):
        return 0.0
    both = np.array([lead(classifier.decision, np.array(pair), int(pair[0].argmax())) for pair in pairs])
    return float(both.var(1, ddof=1).mean() ** 0.5 / (np.abs(both).mean() + 1e-9)) + 1e-9


def checks(outcomes: Sequence[Outcome], *, random: bool, repair: dict[str, Any] | None) -> list[dict[str, Any]]:
    """Every check that applies, whether it fired, and what it found."""
    worst = worst_cases(outcomes)
    leads = [outcome.margin for outcome in worst if outcome.margin is not None]
    hard = len({outcome.text for outcome in worst}) > 2 and len({round(margin, 6) for margin in leads}) == 1
    untested = sum(outcome.outcome == "untested" for outcome in worst)
    answers, labels = {outcome.predicted for outcome in worst} - {None}, {outcome.label for outcome in worst}
    found = [
        _check(
            "saturated scores",
            median(leads) > SATURATED and not hard,
            f"The median logit margin is {median(leads):.1f}.",
            "Tools that search on probabilities stall on this model. These searches use margins.",
        ),
        _check(
            "hard labels",
            hard,
            f"The model gave {len(set(leads))} distinct scores.",
            "Attacks that follow scores learn nothing, so this accuracy is likely too high. Audit its scores.",
        ),
        _check(
            "random outputs",
            random,
            f"The same text scored twice gave {'different scores' if random else 'the same scores'}.",
            "Searches averaged draws, and wins were confirmed on fresh ones. An attacker who retries will do better.",
        ),
        _check(
            "one answer",
            len(answers) == 1 < len(labels) and len(worst) >= 10,
            f"Of the {len(labels)} labels in the data, the model predicted {len(answers)}.",
            "A model that ignores its input cannot be attacked, so this accuracy is only that label's share.",
        ),
        _check(
            "untested texts",
            untested > 0,
            f"{untested} of {len(worst)} texts could not be attacked.",
            "They do not count as robust.",
        ),
    ]
    return found + ([_transfer_check(outcomes), _control_check(repair["attacked"])] if repair else [])


def _transfer_check(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    direct = [outcome for outcome in outcomes if outcome.attack not in AGAINST_DEFENSES]
    by_transfer = {o.row for o in outcomes if o.attack == "transfer" and o.outcome == "broken"}
    directly, both_tried = {o.row for o in direct if o.outcome == "broken"}, by_transfer & {o.row for o in direct}
    # A suite retries only a sample of the wins by transfer, so that sample stands for them all.
    expected = len(directly - by_transfer) + len(by_transfer) * len(directly & both_tried) / max(len(both_tried), 1)
    return _check(
        "transfer beats the direct attack",
        bool(direct) and len(by_transfer) > expected,
        f"Transfer broke {len(by_transfer)} texts, and direct attacks about {expected:.0f}.",
        "The defense stalls searches that query it, so a better search would likely break more.",
    )


def _control_check(attacked: dict[str, Any]) -> dict[str, Any]:
    correct, control = attacked["correct"] or 0, attacked["control"] or 0
    return _check(
        "repair no better than random swaps",
        attacked["texts"] > 0 and correct <= control,
        f"The repair undid {correct:.0%} of {attacked['texts']} attacks, and three random synonyms {control:.0%}.",
        "Attacks stop just past the boundary, so any edit undoes many of them.",
    )


def _check(name: str, fired: bool, finding: str, meaning: str) -> dict[str, Any]:
    return {"name": name, "fired": fired, "detail": f"{finding} {meaning}" if fired else finding}
