"""`unswap.export`: a run's outcomes as rows for other tools."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from unswap.core.outcome import Outcome
from unswap.core.text import fields
from unswap.data.write import write_rows
from unswap.errors import InputError, choose
from unswap.results.figures import worst_cases
from unswap.results.report.pieces import pieces
from unswap.results.result import Audit, as_audit

# An untested text is Skipped too, since Failed means robust.
_RESULT_TYPES = {"broken": "Successful", "survived": "Failed", "wrong": "Skipped", "untested": "Skipped"}


def export(run: str | Path | Audit, out: str | Path, *, kind: str = "training") -> None:
    """Write a run's wins as training rows, or its outcomes as TextAttack's log.

    Args:
        run: An audit, or its folder.
        out: A new .jsonl, .json, .csv, .tsv or .xlsx file.
        kind: "training" for each distinct win under its true label, or "textattack" for each text's worst case.

    Example:
        unswap.export("runs/released", "wins.jsonl")
    """
    out = Path(out)
    if out.exists():
        raise InputError(f"{out} exists. Choose another --out, or delete it.")
    rows_of = choose("export", kind, EXPORTS)
    audit = as_audit(run)
    rows = list(rows_of(audit))
    if not rows:
        raise InputError(f"{audit.folder or audit.name} has no wins to export.")
    write_rows(out, list(rows[0]), rows)


def training_rows(audit: Audit) -> Iterator[dict[str, Any]]:
    """Labels are spelled as in the audited file."""
    spellings = audit.summary["label_spellings"]
    distinct = dict.fromkeys((win.adversarial_input, win.label) for win in audit.wins)
    for text, label in distinct:
        yield fields(text) | {"label": spellings.get(label, label)}


def textattack_rows(audit: Audit) -> Iterator[dict[str, Any]]:
    labels = audit.summary["labels"]
    for outcome in worst_cases(audit.outcomes):
        if outcome.predicted is None or outcome.probability is None:  # the model raised on the clean text
            continue
        after = outcome.probability if outcome.adversarial_probability is None else outcome.adversarial_probability
        yield {
            "original_text": _marked(outcome, edited=False),
            "perturbed_text": _marked(outcome, edited=True),
            "original_score": 1 - outcome.probability,
            "perturbed_score": 1 - after,
            "original_output": labels.index(outcome.predicted),
            "perturbed_output": labels.index(outcome.adversarial_label or outcome.predicted),
            "ground_truth_output": labels.index(outcome.label),
            "num_queries": outcome.queries,
            "result_type": _RESULT_TYPES[outcome.outcome],
        }


def _marked(outcome: Outcome, *, edited: bool) -> str:
    """The text before or after its edits, with those in [[ ]]."""
    text = ""
    for piece in pieces(outcome):
        if piece.new is None:
            text += piece.old
        else:
            text += f"[[{piece.new if edited else piece.old}]]"
    if outcome.text_pair is not None:
        text = f"[[[[Text]]]]: {outcome.text}\n[[[[Text_pair]]]]: {text}"
    return text.replace("\n", "<SPLIT>")


EXPORTS: dict[str, Callable[[Audit], Iterator[dict[str, Any]]]] = {
    "training": training_rows,
    "textattack": textattack_rows,
}
