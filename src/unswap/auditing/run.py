"""Carry out a prepared audit, storing outcomes as they come and skipping those already stored."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from unswap.attacks.arena import Arena
from unswap.auditing.checks import checks
from unswap.auditing.repair_figures import repair_figures, replay
from unswap.auditing.spread import Task, spread
from unswap.auditing.suite import Suite, without_defense
from unswap.auditing.trial import Item, Prediction, Trial, predict
from unswap.cluster import Pool
from unswap.files import write_json
from unswap.outcome import Outcome
from unswap.records import run_folder
from unswap.records.figures import figures
from unswap.records.result import Audit
from unswap.repairs.defended import Defended
from unswap.report.page import write_page
from unswap.version import __version__

Progress = Callable[[str, int, int], None]  # what is being done, how much of it is finished, and out of how much


@dataclass(frozen=True)
class Run:
    arena: Arena
    suite: Suite
    items: Sequence[Item]
    clean: Mapping[int, Prediction]  # of the model without any repair
    settings: dict[str, Any]  # whatever can change an outcome
    notes: dict[str, Any]  # recorded too, but free to differ when resuming
    progress: Progress
    pool: Pool | None

    def execute(self, folder: Path | None) -> Audit:
        with ExitStack() as stack:
            if folder:
                stack.enter_context(run_folder.claimed(folder, self.settings))
            classifier = self.arena.classifier
            if isinstance(classifier, Defended):
                audit = self._defended(classifier, folder)
            else:
                audit = self._summarised(self._attack("Attacking", self.clean, (), folder), None, [], 0.0, folder)
            if folder:
                write_json(folder / run_folder.SUMMARY, audit.summary)
                write_page([audit], folder / run_folder.REPORT)
        return audit

    def _defended(self, defended: Defended, folder: Path | None) -> Audit:
        suite = without_defense(self.suite)
        settings = self.settings | {"repair": None, "attack_names": [attack.name for attack in suite.attacks]}
        alone = replace(self, arena=replace(self.arena, classifier=defended.inner), suite=suite, settings=settings)
        bare = alone.execute(folder and folder / run_folder.BARE)

        clock = time.perf_counter()
        self.progress("Repairing", 0, 1)
        records = run_folder.read_lines(folder / run_folder.REPAIRS) if folder else []
        if not records:
            records = replay(defended, bare.outcomes, self.arena)
            if folder:
                run_folder.write_lines(folder / run_folder.REPAIRS, records)
        clean = dict(zip([item.row for item in self.items], predict(defended, [item.text for item in self.items])))
        self.progress("Repairing", 1, 1)
        seconds = time.perf_counter() - clock + bare.summary["seconds"] - self.notes["seconds"]
        outcomes = self._attack("Attacking through the repair", clean, bare.outcomes, folder)
        return self._summarised(outcomes, bare, records, seconds, folder)

    def _attack(
        self, title: str, clean: Mapping[int, Prediction], bare: Sequence[Outcome], folder: Path | None
    ) -> list[Outcome]:
        names = [attack.name for attack in self.suite.attacks]
        stored = run_folder.read_lines(folder / run_folder.OUTCOMES) if folder else []
        outcomes = [Outcome.from_json(line) for line in stored]
        total, reached, finished = len(self.items) * len(names), dict[int, int](), 0

        def advance(outcome: Outcome) -> None:
            nonlocal finished
            settled = self.suite.name and outcome.outcome in ("broken", "wrong")
            before = reached.get(outcome.row, 0)
            reached[outcome.row] = len(names) if settled else min(before + 1, len(names))
            finished += reached[outcome.row] - before

        for outcome in outcomes:
            advance(outcome)
        self.progress(title, finished, total)
        with ExitStack() as stack:
            append = folder and stack.enter_context(run_folder.appending(folder / run_folder.OUTCOMES))
            for outcome in self._outcomes(clean, outcomes, bare):
                if append:
                    append(outcome.to_json())
                outcomes.append(outcome)
                advance(outcome)
                self.progress(title, finished, total)
        return sorted(outcomes, key=lambda outcome: (outcome.row, names.index(outcome.attack)))

    def _outcomes(
        self, clean: Mapping[int, Prediction], earlier: Sequence[Outcome], bare: Sequence[Outcome]
    ) -> Iterator[Outcome]:
        if not self.pool:
            return Trial(self.arena, self.suite, earlier, bare).run(self.items, clean)
        defended = isinstance(self.arena.classifier, Defended)
        return spread(self.pool, Task(defended, self.suite, self.items, clean, earlier, bare))

    def _summarised(
        self, outcomes: list[Outcome], bare: Audit | None, records: list[Any], seconds: float, folder: Path | None
    ) -> Audit:
        summary: dict[str, Any] = {"format": run_folder.FORMAT}
        summary |= figures(outcomes, self.settings["attack_names"], chained=bool(self.suite.name))
        repair = repair_figures(records) if bare else None
        if bare and repair:
            kept = ("clean_accuracy", "clean_interval", "robust_accuracy", "robust_interval", "attacks")
            summary |= {"bare": {name: bare.summary[name] for name in kept}, "repaired": repair}
            summary |= {"repair_rate": repair["attacked"]["correct"], "clean_kept": repair["clean"]["correct"]}
        seconds += self.notes["seconds"] + sum(outcome.seconds for outcome in outcomes)
        extras = {"checks": checks(outcomes, random=self.settings["random"], repair=repair), "version": __version__}
        return Audit(
            summary | extras | self.settings | self.notes | {"seconds": round(seconds, 3)},
            outcomes,
            bare,
            records,
            folder,
        )
