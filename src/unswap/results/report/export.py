"""A run's outcomes as rows for other tools."""

from collections.abc import Callable, Iterator
from typing import Any

from unswap.core.outcome import Outcome
from unswap.core.text import fields
from unswap.results.figures import worst_cases
from unswap.results.report.tables import segments
from unswap.results.result import Audit


def training_rows(audit: Audit) -> Iterator[dict[str, Any]]:
    """Each distinct win under its true label, spelled as in the audited file."""
    spellings = audit.summary["label_spellings"]
    for text, label in dict.fromkeys((win.adversarial_input, win.label) for win in audit.wins):
        yield fields(text) | {"label": spellings.get(label, label)}


def textattack_rows(audit: Audit) -> Iterator[dict[str, Any]]:
    """TextAttack's CSV log, with each example's worst case. Untested texts are Skipped, since Failed means robust."""
    index = audit.summary["labels"].index
    for outcome in worst_cases(audit.outcomes):
        if outcome.predicted is None or outcome.probability is None:
            continue
        after = outcome.probability if outcome.adversarial_probability is None else outcome.adversarial_probability
        yield {
            "original_text": _marked(outcome, 0),
            "perturbed_text": _marked(outcome, 1),
            "original_score": 1 - outcome.probability,
            "perturbed_score": 1 - after,
            "original_output": index(outcome.predicted),
            "perturbed_output": index(outcome.adversarial_label or outcome.predicted),
            "ground_truth_output": index(outcome.label),
            "num_queries": outcome.queries,
            "result_type": {"broken": "Successful", "survived": "Failed"}.get(outcome.outcome, "Skipped"),
        }


def _marked(outcome: Outcome, side: int) -> str:
    pieces = segments(outcome.text if outcome.text_pair is None else outcome.text_pair, outcome.edits)
    text = "".join(piece[0] if piece[1] is None else f"[[{piece[side]}]]" for piece in pieces)
    if outcome.text_pair is not None:
        text = f"[[[[Text]]]]: {outcome.text}\n[[[[Text_pair]]]]: {text}"
    return text.replace("\n", "<SPLIT>")


EXPORTS: dict[str, Callable[[Audit], Iterator[dict[str, Any]]]] = {
    "training": training_rows,
    "textattack": textattack_rows,
}
