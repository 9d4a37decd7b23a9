"""What reports say of a proof. It is for a threat of its own, so it is never set beside the accuracy under attack."""

from collections.abc import Sequence

from unswap.results.compare import change_in_proofs, proved_rows
from unswap.results.figures import interval
from unswap.results.report.table import ReportTable
from unswap.results.report.wording import percent, verdict_on, words
from unswap.results.result import Audit

SHOWN = (1, 2, 3, 5, 10, 20)  # numbers of words changed, besides that of the claim


def proof_tables(audit: Audit) -> list[ReportTable]:
    proof = audit.summary.get("proof")
    if not proof:
        return []
    kept = "caught" if audit.is_guard else "correct"
    header = ["Words changed", f"Proved {kept} (at least)"]
    notes = [f"Words may be {proof['change']}.", proof["counting"]]
    if audit.was_attacked:
        header.append("Not broken (at most)")
        notes.append(
            "The last column counts only the wins that changed no more words than that. "
            "What the best attacker leaves of these texts lies between the two."
        )
    rows = []
    for bounds in proof["curve"]:
        if bounds["words"] in (*SHOWN, proof["words"]):
            row = [str(bounds["words"]), percent(bounds["proved"], bounds["interval"])]
            rows.append([*row, percent(bounds["unbroken"])] if audit.was_attacked else row)
    return [ReportTable("What is proved", header, rows, " ".join(notes))]


def proof_comparisons(audits: Sequence[Audit]) -> list[ReportTable]:
    """Each later run against the first, under the threat of the first proof."""
    proofs = [audit.summary["proof"] for audit in audits if "proof" in audit.summary]
    if not proofs:
        return []
    proof = proofs[0]
    baseline = audits[0]
    rows = []
    for place, audit in enumerate(audits):
        proved = len(proved_rows(audit, proof))
        texts = audit.summary["examples"]
        share = percent(proved / texts, interval(proved, texts)) if "proof" in audit.summary else "no proof"
        rows.append([audit.name, share, verdict_on(change_in_proofs(baseline, audit, proof)) if place else "baseline"])
    note = f"The share of texts that are proved to bear any {words(proof['words'])} {proof['change']}."
    return [ReportTable("Comparison of proofs", ["Run", "Proved", "Paired test"], rows, note)]
