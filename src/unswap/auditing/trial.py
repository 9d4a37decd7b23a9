"""Put examples through a suite of attacks, a block at a time, yielding outcomes as they finish."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unswap import engine
from unswap.attacks.arena import Arena
from unswap.attacks.attack import Attack
from unswap.attacks.case import Case, SearchOver
from unswap.attacks.subject import Subject
from unswap.auditing.coverage import is_covered
from unswap.auditing.suite import Suite
from unswap.classifier import Classifier
from unswap.decision import decide, probabilities
from unswap.engine import Request, Search, ServiceError
from unswap.goal import goal_for, lead
from unswap.models.averaged import Averaged
from unswap.outcome import AGAINST_DEFENSES, RAISED, Outcome
from unswap.repairs.defended import undefended
from unswap.text import Input, Text, fields

BLOCK = 512  # examples whose scores are remembered from one attack to the next
RECHECKED = 12  # examples of each block that the first direct attack tries even after transfer won, to show a stall


@dataclass(frozen=True)
class Item:
    row: int
    text: Input
    label: int
    rechecked: bool = False


Prediction = np.ndarray | str  # logits, or the error that the model raised


def predict(classifier: Classifier, texts: Sequence[Input]) -> list[Prediction]:
    def one(index: int) -> Search[tuple[int, Prediction]]:
        try:
            (logits,) = yield Request(classifier.logits, [texts[index]])
        except ServiceError as error:
            return index, str(error)
        return index, logits if np.isfinite(logits).all() else "scores that are not finite"

    found = dict(engine.run(map(one, range(len(texts)))))
    return [found[index] for index in range(len(texts))]


class Trial:
    """`earlier` holds outcomes of an interrupted run, and `bare` those against the model without its defense."""

    def __init__(self, arena: Arena, suite: Suite, earlier: Sequence[Outcome], bare: Sequence[Outcome] = ()) -> None:
        self.arena, self.suite = arena, suite
        self.done = {(outcome.row, outcome.attack): outcome.outcome for outcome in earlier}
        self.hints: dict[int, list[Outcome]] = {}
        for outcome in sorted(bare, key=lambda outcome: outcome.attack):
            if outcome.outcome == "broken":
                self.hints.setdefault(outcome.row, []).append(outcome)

    def run(self, items: Sequence[Item], clean: Mapping[int, Prediction]) -> Iterator[Outcome]:
        random = isinstance(undefended(self.arena.classifier), Averaged)
        for start in range(0, len(items), BLOCK):
            block, subjects = items[start : start + BLOCK], dict[int, Subject]()
            for attack in self.suite.attacks:
                waiting = [item for item in self._due(block, attack) if (item.row, attack.name) not in self.done]
                clock = time.perf_counter()
                for outcome in engine.run(self._one(item, clean[item.row], attack, subjects) for item in waiting):
                    self.done[outcome.row, outcome.attack] = outcome.outcome
                    # Under noise an unlucky score must not stand for all later attacks.
                    if outcome.outcome == "broken" or not self.suite.name or random:
                        subjects.pop(outcome.row, None)
                    clock, before = time.perf_counter(), clock
                    yield replace(outcome, seconds=round(clock - before, 4))

    def _due(self, block: Sequence[Item], attack: Attack) -> list[Item]:
        if not self.suite.name:
            return list(block)
        before = [earlier.name for earlier in self.suite.attacks[: self.suite.attacks.index(attack)]]
        due = [i for i in block if all(self.done.get((i.row, name)) not in ("broken", "wrong") for name in before)]
        if tuple(before) == AGAINST_DEFENSES:
            due += [item for item in block if item.rechecked and self.done.get((item.row, "transfer")) == "broken"]
        return due

    def _one(self, item: Item, clean: Prediction, attack: Attack, subjects: dict[int, Subject]) -> Search[Outcome]:
        arena, labels, text = self.arena, self.arena.classifier.labels, Text.parse(item.text)
        known: dict[str, Any] = dict(fields(item.text))
        known |= {"row": item.row, "attack": attack.name, "label": labels[item.label], "words": len(text)}
        if isinstance(clean, str):
            return Outcome(outcome="untested", reason=f"{RAISED} {clean}", **known)
        decision = arena.classifier.decision
        predicted = int(decide(decision, clean))
        known |= {"predicted": labels[predicted], "margin": float(lead(decision, clean, predicted))}
        known["probability"] = float(probabilities(clean)[item.label])
        if predicted != item.label:
            return Outcome(outcome="wrong", queries=1, **known)
        if item.row not in subjects:
            hints = [text.with_edits(outcome.edits) for outcome in self.hints.get(item.row, [])]
            goal = goal_for(item.label, arena.target, decision)
            margin = float(goal.margin(clean))
            subjects[item.row] = Subject(text, goal, arena.classifier.reach(item.text), margin, hints)

        case, reason = Case(arena, subjects[item.row], attack.name, attack.limits), None
        try:
            with suppress(SearchOver):
                yield from attack.search(case)
            with suppress(SearchOver):
                yield from () if case.win else case.appeal()
        except ServiceError as error:
            reason = f"{RAISED} {error}"
        known |= {"queries": max(case.queries, 1), "gradients": case.gradients}
        if case.win:
            winner, logits = case.win
            known |= {
                "adversarial_label": labels[int(decide(decision, logits))],
                "adversarial_probability": float(probabilities(logits)[item.label]),
            }
            return Outcome(outcome="broken", adversarial_text=winner.string, edits=winner.edits, **known)
        if not reason and not is_covered(text, arena.lexicon):
            reason = "the lexicon does not cover its language"
        reason = reason or (None if case.tried else "nothing to edit")
        return Outcome(outcome="untested" if reason else "survived", reason=reason, **known)
