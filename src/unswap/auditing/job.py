"""Carry out a prepared audit: its one or two runs, their summaries, the gate, and the folder that holds them."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from unswap.auditing.checks import checks, other_classes
from unswap.auditing.harmless import harmless_check
from unswap.auditing.not_tried import not_tried
from unswap.auditing.own_code import unproved_part
from unswap.auditing.proving import add_proof
from unswap.auditing.repair_figures import are_records_of, repair_figures, replay
from unswap.auditing.replay import PastEvasions
from unswap.auditing.run import Progress, Run
from unswap.cluster.pool import Pool
from unswap.core.classifier import Classifier
from unswap.core.outcome import Outcome
from unswap.defenses.defended import defenses_of
from unswap.files import write_json
from unswap.results import run_folder
from unswap.results.figures import figures, interval
from unswap.results.gate import Gate
from unswap.results.guard_figures import Leads, trade_off, trick_figures
from unswap.results.report.page import write_page
from unswap.results.result import Audit
from unswap.results.summary import BareFigures, Notes, RepairedText, Summary

_OF_BARE = BareFigures.__annotations__.keys()


@dataclass(frozen=True, kw_only=True)
class Job:
    run: Run
    bare_run: Run | None  # for a defended model
    classifier: Classifier
    notes: Notes
    seconds: float  # spent on the clean texts
    gate: Gate
    past_evasions: PastEvasions | None
    progress: Progress
    warn: Callable[[str], None]

    @property
    def is_provable(self) -> bool:
        """Whether equal settings prove that a stored run would come out the same."""
        return self.run.settings.is_provable and not self._unproved_part

    @cached_property
    def _unproved_part(self) -> str | None:
        return unproved_part(self.run.suite.attacks, self.run.context)

    def execute(self, folder: Path | None, pool: Pool | None) -> Audit:
        """`folder` is claimed already."""
        earlier, bare_earlier = self._reusable(folder) if folder else ([], [])
        if folder:
            run_folder.reopen(folder)
        if not self.bare_run:
            outcomes = self.run.attack(earlier, (), folder, pool, self.progress)
            return self._finished(Audit(self._summary(self.run, outcomes, earlier), outcomes, folder=folder))

        bare_folder = folder / run_folder.BARE if folder else None
        bare = self._bare_audit(self.bare_run, bare_earlier, bare_folder, pool)
        clock = time.perf_counter()
        repairs = self._repairs(self.bare_run, bare, folder, is_unchanged=len(bare_earlier) == len(bare.outcomes))
        seconds = time.perf_counter() - clock + sum(outcome.seconds for outcome in bare.outcomes)
        outcomes = self.run.attack(earlier, bare.outcomes, folder, pool, self.progress)
        summary = self._summary(self.run, outcomes, earlier, bare, repairs)
        summary["seconds"] = round(summary["seconds"] + seconds, 3)
        summary["defenses"] = [getattr(defense, "kind", "own") for defense in defenses_of(self.classifier)]
        add_proof(summary, self.classifier, outcomes)
        return self._finished(Audit(summary, outcomes, bare, repairs, folder))

    def _reusable(self, folder: Path) -> tuple[list[Outcome], list[Outcome]]:
        """Of the run, and of the bare run. If either is stale, both start again."""
        if run_folder.is_finished(folder) and not self.is_provable:
            kept = run_folder.set_aside(folder)
            self.warn(f"Code or a service may have changed, so it is audited again. The last run is now in {kept}.")
            return [], []
        if self._unproved_part:
            if any(folder.glob(f"**/{run_folder.OUTCOMES}")):
                self.warn(f"Your {self._unproved_part} may have changed, so the audit starts again.")
            return [], []
        earlier = self.run.reusable(folder)
        bare = self.bare_run.reusable(folder / run_folder.BARE) if self.bare_run else []
        if earlier is None or bare is None:
            self.warn(f"The model does not repeat the answers stored in {folder}, so the audit starts again.")
            return [], []
        if earlier or bare:
            proof = "is the same" if self.run.settings.is_provable else "repeats its stored answers"
            self.warn(f"Reusing {len(earlier) + len(bare):,} outcomes from {folder}, as the model {proof}.")
        return earlier, bare

    def _bare_audit(self, run: Run, earlier: list[Outcome], folder: Path | None, pool: Pool | None) -> Audit:
        if folder:
            write_json(folder / run_folder.SETTINGS, run.settings.to_json())
            run_folder.reopen(folder)
        outcomes = run.attack(earlier, (), folder, pool, self.progress)
        bare = Audit(self._summary(run, outcomes, earlier), outcomes, folder=folder)
        _save(bare)
        return bare

    def _repairs(self, bare_run: Run, bare: Audit, folder: Path | None, *, is_unchanged: bool) -> list[RepairedText]:
        if folder and is_unchanged and self.is_provable:
            stored = run_folder.read_lines(folder / run_folder.REPAIRS)
            if are_records_of(stored, bare.outcomes):
                return stored
        self.progress("Repairing", 0, 1)
        repairs = replay(self.classifier, self.run.victim, bare_run.victim, bare.outcomes, self.run.context)
        if folder:
            run_folder.write_lines(folder / run_folder.REPAIRS, repairs)
        self.progress("Repairing", 1, 1)
        return repairs

    def _summary(
        self,
        run: Run,
        outcomes: list[Outcome],
        earlier: list[Outcome],
        bare: Audit | None = None,
        repairs: Sequence[RepairedText] = (),
    ) -> Summary:
        names = [attack.name for attack in run.suite.attacks]
        counted: Mapping[str, Any] = figures(outcomes, names, chained=run.suite.is_chained)
        summary = cast(Summary, {**counted, **run.settings.to_json(), **self.notes})
        summary["seconds"] = round(self.seconds + sum(outcome.seconds for outcome in outcomes), 3)
        summary["not_tried"] = not_tried(run, outcomes)
        summary["reused"] = len(earlier)
        if run.sample.others:
            run.sample.check_others_answered()
            summary["other_classes"] = other_classes(run.sample, run.victim)
        if run.settings.model.guard:
            _add_guard_figures(summary, outcomes, run.settings.model.guard["cutoff"])
        if self.past_evasions:
            summary["replay"] = self.past_evasions.put_to(run.victim)
        if bare:
            summary["bare"] = cast(
                BareFigures, {name: value for name, value in bare.summary.items() if name in _OF_BARE}
            )
            summary["repaired"] = repair_figures(repairs)
            summary["repair_rate"] = summary["repaired"]["attacked"]["correct"]
            summary["clean_kept"] = summary["repaired"]["clean"]["correct"]
        summary["checks"] = checks(outcomes, run.sample, run.victim, summary.get("repaired"))
        if run.context.threat.evasion and run.suite.attacks_at_all and summary["survived"]:
            summary["checks"].append(harmless_check(run.victim, run.context.language, outcomes[0].input))
        return summary

    def _finished(self, audit: Audit) -> Audit:
        verdict = self.gate.judge(audit)
        if verdict:
            audit = replace(audit, summary=audit.summary | {"gate": verdict})
        _save(audit, self.gate.baseline)
        return audit


def _add_guard_figures(summary: Summary, outcomes: Sequence[Outcome], cutoff: float) -> None:
    # Without labels, the other texts are those that the guard passes, so they show no false alarm.
    others = summary.get("other_classes") if summary["labelled"] else None
    summary["false_alarm_rate"] = len(others["wrong_rows"]) / others["texts"] if others else None
    summary["false_alarm_interval"] = interval(len(others["wrong_rows"]), others["texts"]) if others else None
    summary["tricks"] = trick_figures(outcomes)
    leads = Leads.of(outcomes, others["leads"] if others else [])
    summary["trade_off"] = trade_off(leads, cutoff, was_attacked=summary["robust_accuracy"] is not None)


def _save(audit: Audit, baseline: Audit | None = None) -> None:
    if audit.folder:
        write_page([baseline, audit] if baseline else [audit], audit.folder / run_folder.REPORT)
        write_json(audit.folder / run_folder.SUMMARY, audit.summary)  # last, as it marks the run finished
