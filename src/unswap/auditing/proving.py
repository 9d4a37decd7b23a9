"""What a model's defense proves about the sampled texts, held against what the attacks did to them."""

from collections.abc import Sequence
from math import inf

from unswap.auditing.checks import check
from unswap.core.classifier import Classifier
from unswap.core.outcome import Outcome
from unswap.defenses.proof import UNPROVED, Proving, obstacle_to_proof, prover_of
from unswap.results.figures import interval, worst_cases
from unswap.results.gate import BROKEN_PROOF
from unswap.results.summary import Bounds, Check, ProofFigures, Summary

LARGEST_RADIUS = 100  # words, unless the claim is for more
CURVE_END = 20  # likewise
MOST_NAMED = 10  # rows


def add_proof(summary: Summary, classifier: Classifier, outcomes: Sequence[Outcome]) -> None:
    """It adds nothing unless some defense has a proof."""
    prover = prover_of(classifier)
    if prover is None:
        return
    obstacle = obstacle_to_proof(prover, classifier)
    if obstacle:
        _claim_nothing(summary, obstacle)
        return

    claim = prover.claim()
    radii = _radii(prover, outcomes)
    smallest_wins = _smallest_wins(prover, outcomes)
    was_attacked = summary["robust_accuracy"] is not None
    refuted = [row for row, words in smallest_wins.items() if words <= radii[row]]
    if was_attacked:
        summary["checks"].append(_broken_proof_check(refuted, len(smallest_wins)))
    if refuted:
        _claim_nothing(summary, "An attack broke a text that the defense calls safe, so its proof is wrong.")
        return

    right = [outcome.row for outcome in worst_cases(outcomes) if outcome.predicted == outcome.label]
    curve = []
    for words in range(max(CURVE_END, claim.words) + 1):
        proved = len([row for row in right if radii[row] >= words])
        unbroken = len([row for row in right if smallest_wins.get(row, inf) > words])
        bounds = Bounds(
            words=words,
            proved=proved / len(radii),
            interval=interval(proved, len(radii)),
            unbroken=unbroken / len(radii) if was_attacked else None,
        )
        curve.append(bounds)
    summary["certified_accuracy"] = curve[claim.words]["proved"]
    summary["certified_interval"] = curve[claim.words]["interval"]
    summary["certified_threat"] = claim.threat
    summary["proof"] = ProofFigures(
        words=claim.words,
        change=claim.change,
        counting=claim.counting,
        curve=curve,
        radii=[[row, radius] for row, radius in radii.items()],
    )


def _claim_nothing(summary: Summary, reason: str) -> None:
    summary["certified_accuracy"] = None
    summary["no_proof"] = reason


def _radii(prover: Proving, outcomes: Sequence[Outcome]) -> dict[int, int]:
    """By row. A wrong answer is no better for being certain."""
    worst = worst_cases(outcomes)
    right = [outcome for outcome in worst if outcome.predicted == outcome.label]
    found = prover.radii([outcome.input for outcome in right], max(LARGEST_RADIUS, prover.claim().words))
    proved = {outcome.row: int(radius) for outcome, radius in zip(right, found, strict=True)}
    return {outcome.row: proved.get(outcome.row, UNPROVED) for outcome in worst}


def _smallest_wins(prover: Proving, outcomes: Sequence[Outcome]) -> dict[int, int]:
    """By row, in words as the proof counts them. An attack counts a split word, or a whole added passage, as one."""
    smallest: dict[int, int] = {}
    for outcome in outcomes:
        if outcome.outcome == "broken":
            words = prover.words_changed(outcome.input, outcome.adversarial_input)
            smallest[outcome.row] = min(words, smallest.get(outcome.row, words))
    return smallest


def _broken_proof_check(refuted: Sequence[int], broken: int) -> Check:
    rows = ", ".join(map(str, refuted[:MOST_NAMED]))
    return check(
        BROKEN_PROOF,
        bool(refuted),
        f"{len(refuted)} of {broken} broken texts fell to no more changes than they were proved to bear.",
        f"The proof is wrong, and is withdrawn. Report this to the defense's authors. The first rows: {rows}.",
    )
