"""Carry out a prepared hardening: fit the candidates, choose one, audit it and save it."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from unswap.data.examples import Examples
from unswap.defenses.defended import behind
from unswap.hardening import folder, wording
from unswap.hardening.asking import Patient, Remembered, fingerprint
from unswap.hardening.auditor import Auditor
from unswap.hardening.candidate import Candidate, Task
from unswap.hardening.candidates import candidates_for
from unswap.hardening.choice import KEPT, ORIGINAL, compared, is_in_doubt
from unswap.hardening.result import Hardening
from unswap.hardening.retrain import retrained
from unswap.hardening.rows import Rows, contents
from unswap.hardening.sizes import Sizes
from unswap.hardening.trials import Trials
from unswap.hardening.workspace import Workspace
from unswap.results.result import Audit
from unswap.search.attack import Attack
from unswap.version import __version__

RETRAINED = "retrained"
MORE_IF_IN_DOUBT = 4  # times as many texts for the quick attacks


@dataclass(frozen=True, kw_only=True)
class Wishes:
    """What the user asks of the defenses. `unswap.harden` explains the fields."""

    max_clean_loss: float
    certify: int | None
    retrain: bool
    epochs: float | None


@dataclass(frozen=True)
class _Version:
    """A candidate's defenses in front of the original or of its retrained copy."""

    candidate: Candidate
    base: Remembered


@dataclass(frozen=True, kw_only=True)
class Job:
    original: Remembered  # with no defense, at its cut-offs
    source: Examples  # the user's data, of which `rows.training` are some
    rows: Rows
    is_test_labelled: bool
    wishes: Wishes
    auditor: Auditor
    attacks: Sequence[str | Attack] | str | None  # of the audit
    n: int | None
    sizes: Sizes
    notes: list[str]
    command: str | None
    announce: Callable[[str], None]

    def execute(self, out: Path) -> Hardening:
        with folder.claimed(out) as workspace:
            inputs = self._inputs()
            training = workspace.step("training", inputs, self.wishes.epochs)
            work = workspace.step("choice", inputs, asdict(self.wishes))
            if work.folder.exists():
                self.announce(f"Resuming the work in {workspace.folder}.")
            trials = Trials(
                auditor=self.auditor,
                rows=self.rows.validation,
                most_attacked=self.sizes.tried,
                certify=self.wishes.certify,
                work=work,
            )
            versions = self._versions(trials, training)
            result = self._choice(versions, trials)
            if result.chosen is None:
                shutil.rmtree(work.folder)
                return replace(result, notes=self._notes_on_failure(result, training))
            return self._saved(result, versions[result.chosen], trials, out)

    def _inputs(self) -> dict[str, Any]:
        """All that the fitting and the choice depend on, besides the wishes."""
        auditor = self.auditor
        return {
            "version": __version__,
            "model": fingerprint(self.original, [row.text for row in self.rows.validation], auditor.timeout),
            "rows": self.rows.digest(),
            "label_map": str(self.source.label_map),
            "flagging": auditor.flagging,
            "threat": auditor.threat.to_json(),
            "language": [auditor.language.code, auditor.language.passages],
            "seed": auditor.seed,
            "helpers": [auditor.precision, auditor.device, auditor.encoder, auditor.masked_lm],
        }

    def _versions(self, trials: Trials, training: Workspace) -> dict[str, _Version]:
        """The other defenses stand in front of a retrained copy if that is within the budget, and get what is left."""
        budget = self.wishes.max_clean_loss
        if not self.wishes.retrain:
            return self._fitted(self.original, budget, trials.work)

        trained = retrained(
            self.original.inner,
            self.source,
            self.rows.training,
            self.auditor,
            training,
            epochs=self.wishes.epochs,
            announce=self.announce,
        )
        copy = Remembered(trained)
        cost = trials.clean(RETRAINED, copy).cost_against(trials.clean(ORIGINAL, self.original))
        versions = {RETRAINED: _Version(Candidate(RETRAINED, []), copy)}
        if cost > budget:
            return versions | self._fitted(self.original, budget, trials.work)
        fitted = self._fitted(copy, budget - max(cost, 0), trials.work)
        return versions | {f"{name}, {RETRAINED}": version for name, version in fitted.items()}

    def _fitted(self, base: Remembered, budget: float, work: Workspace) -> dict[str, _Version]:
        auditor = self.auditor
        task = Task(
            model=Patient(base, auditor.timeout, self.announce),
            flagging=auditor.flagging,
            fit=self.rows.training,
            tune=self.rows.validation,
            language=auditor.language,
            max_clean_loss=budget,
            seed=auditor.seed,
            announce=self.announce,
        )
        of_repairs = {"masked_lm": auditor.masked_lm, "precision": auditor.precision, "device": auditor.device}
        candidates = candidates_for(task, work, certify=self.wishes.certify, **of_repairs)
        return {candidate.name: _Version(candidate, base) for candidate in candidates}

    def _choice(self, versions: dict[str, _Version], trials: Trials) -> Hardening:
        flagging = self.auditor.flagging
        models = {name: behind(own.candidate.defenses, own.base, flagging) for name, own in versions.items()}
        budget = self.wishes.max_clean_loss
        found = compared(self.original, models, trials, budget)
        if is_in_doubt(found):
            trials = replace(trials, most_attacked=MORE_IF_IN_DOUBT * trials.most_attacked)
            found = compared(self.original, models, trials, budget)
        return Hardening(trials=found, basis=str(trials))

    def _notes_on_failure(self, result: Hardening, training: Workspace) -> list[str]:
        notes = [wording.nothing_kept(result.trials, self.wishes.max_clean_loss), *self.notes]
        if self.wishes.retrain:
            notes.append(f"The retrained copy stays in {training.folder}, for another run with the same --out.")
        return notes

    def _saved(self, result: Hardening, version: _Version, trials: Trials, out: Path) -> Hardening:
        self.announce(f"Keeping {result.chosen}, and auditing it.")
        work = trials.work.step("test", contents(self.rows.test), self.is_test_labelled)
        model = behind(version.candidate.defenses, version.base.inner, self.auditor.flagging)
        test_rows = self.auditor.records(self.rows.test, labelled=self.is_test_labelled)

        to_audit = {folder.AUDIT: model}
        if version.base is not self.original:
            to_audit[folder.AUDIT_BEFORE] = self.original.inner
        runs = work.step("audits", self.n, repr(self.attacks)).folder
        options = {"attacks": self.attacks, "n": self.n, "command": self.command, "announce": self._pass_on}
        for name, own in to_audit.items():
            self.auditor.audit(own, test_rows, str(out / folder.TEST_ROWS), out=runs / name, **options)

        on_test = replace(trials, rows=self.rows.test, work=work)
        result = self._with_figures(result, version, on_test, *_before_and_after(runs))
        folder.finish(out, model, self._record(result), runs, test_rows)
        before, after = _before_and_after(out)
        return replace(result, model=model, folder=out, before=before, after=after)

    def _with_figures(
        self, result: Hardening, version: _Version, on_test: Trials, before: Audit, after: Audit
    ) -> Hardening:
        """The audits take a sample, and these figures are on all the test rows."""
        model = behind(version.candidate.defenses, version.base, self.auditor.flagging)
        clean_before = on_test.clean(ORIGINAL, self.original)
        clean_after = on_test.clean(KEPT, model)
        has_proof = self.wishes.certify and after.certified_accuracy is not None  # an audit withdraws a broken one
        notes = [
            *wording.cost_note(clean_after.cost_against(clean_before), self.wishes.max_clean_loss),
            *wording.doubts(before, after),
            *wording.shortcuts(after, clean_after),
            *self.notes,
        ]
        return replace(
            result,
            clean_before=clean_before,
            clean_after=clean_after,
            certified_accuracy=fmean(on_test.held(KEPT, model)) if has_proof else None,
            notes=notes,
        )

    def _pass_on(self, message: str) -> None:
        self.announce(f"Audit: {message}")

    def _record(self, result: Hardening) -> dict[str, Any]:
        description = self.original.describe()
        rows = self.rows
        return {
            "version": __version__,
            "model": description.model,
            "revision": description.revision,
            "data": self.source.table.name,
            "rows": {"training": len(rows.training), "validation": len(rows.validation), "test": len(rows.test)},
            "seed": self.auditor.seed,
            **asdict(self.wishes),
            "chosen": result.chosen,
            "trials": list(map(asdict, result.trials)),
            "basis": result.basis,
            "clean_before": result.clean_before and asdict(result.clean_before),
            "clean_after": result.clean_after and asdict(result.clean_after),
            "certified_accuracy": result.certified_accuracy,
            "notes": result.notes,
        }


def _before_and_after(runs: Path) -> tuple[Audit, Audit]:
    """The audit of a defended model holds that of the bare one, which is the original unless it was retrained."""
    after = Audit.load(runs / folder.AUDIT)
    was_retrained = (runs / folder.AUDIT_BEFORE).exists()
    before = Audit.load(runs / folder.AUDIT_BEFORE) if was_retrained else after.bare
    assert before
    return before, after
