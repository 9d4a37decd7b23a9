"""Put examples through a suite of attacks, a block at a time, yielding outcomes as they finish."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from unswap import engine
from unswap.auditing.coverage import is_covered
from unswap.auditing.sample import Item
from unswap.auditing.suite import Suite
from unswap.auditing.victim import Prediction, Victim
from unswap.decision import decide, probabilities
from unswap.engine import Search, ServiceError
from unswap.goal import goal_for, lead
from unswap.outcome import AGAINST_DEFENSES, RAISED, Outcome, StoredAnswer
from unswap.retries import PassingError
from unswap.search.attack import Attack
from unswap.search.attacked_text import Subject
from unswap.search.context import Arena
from unswap.search.state import Case, SearchOver
from unswap.text import Text, fields

BLOCK = 512  # examples whose scores are remembered from one attack to the next
RECHECKED = 12  # examples of each block that the first direct attack tries even after transfer won, to show a stall
STORED_ANSWERS = 12  # of each search that a model survives, if only its answers can identify it


@dataclass(frozen=True)
class Failure:
    """The model was out of order on this row. That is no outcome, so the next run tries it again."""

    row: int
    message: str


def with_rechecks(items: Sequence[Item]) -> list[Item]:
    return [replace(item, rechecked=place % BLOCK < RECHECKED) for place, item in enumerate(items)]


class Trial:
    """`earlier` holds outcomes of an interrupted run, and `bare` those against the model without its defense."""

    def __init__(
        self, arena: Arena, victim: Victim, suite: Suite, earlier: Sequence[Outcome], bare: Sequence[Outcome] = ()
    ) -> None:
        self.arena = arena
        self.victim = victim
        self.suite = suite
        self.done = {(outcome.row, outcome.attack): outcome.outcome for outcome in earlier}
        self.failed_rows: set[int] = set()
        self.bare_wins: dict[int, list[Outcome]] = defaultdict(list)
        for outcome in sorted(bare, key=lambda outcome: outcome.attack):
            if outcome.outcome == "broken":
                self.bare_wins[outcome.row].append(outcome)

    def run(self, items: Sequence[Item], clean: Mapping[int, Prediction]) -> Iterator[Outcome | Failure]:
        for start in range(0, len(items), BLOCK):
            subjects: dict[int, Subject] = {}
            for attack in self.suite.attacks:
                due = self._due(items[start : start + BLOCK], attack)
                searches = (self._one(item, clean[item.row], attack, subjects) for item in due)
                yield from self._finished(searches, subjects)

    def _finished(
        self, searches: Iterator[Search[Outcome | Failure]], subjects: dict[int, Subject]
    ) -> Iterator[Outcome | Failure]:
        clock = time.perf_counter()
        for result in engine.run(searches, answer=self.victim.retrier.answer):
            if isinstance(result, Failure):
                self.failed_rows.add(result.row)
                yield result
                continue
            self.done[result.row, result.attack] = result.outcome
            # Under noise an unlucky score must not stand for all later attacks.
            if result.outcome == "broken" or not self.suite.name or self.victim.description.random:
                subjects.pop(result.row, None)
            seconds = time.perf_counter() - clock
            clock += seconds
            yield replace(result, seconds=round(seconds, 4))

    def _due(self, block: Sequence[Item], attack: Attack) -> list[Item]:
        left = [i for i in block if (i.row, attack.name) not in self.done and i.row not in self.failed_rows]
        if not self.suite.name:
            return left
        before = [earlier.name for earlier in self.suite.attacks[: self.suite.attacks.index(attack)]]
        due = [i for i in left if all(self.done.get((i.row, name)) not in ("broken", "wrong") for name in before)]
        is_first_direct = attack.name not in AGAINST_DEFENSES and set(before) <= set(AGAINST_DEFENSES)
        if is_first_direct:
            due += [item for item in left if item.rechecked and self.done.get((item.row, "transfer")) == "broken"]
        return due

    def _one(
        self, item: Item, clean: Prediction, attack: Attack, subjects: dict[int, Subject]
    ) -> Search[Outcome | Failure]:
        classifier = self.arena.classifier
        text = Text.parse(item.text)
        outcome = Outcome(
            row=item.row,
            attack=attack.name,
            outcome="untested",
            text=fields(item.text)["text"],
            text_pair=fields(item.text).get("text_pair"),
            label=classifier.labels[item.label],
            words=len(text),
        )
        if isinstance(clean, PassingError):
            return Failure(item.row, str(clean))
        if isinstance(clean, ServiceError):
            return replace(outcome, reason=f"{RAISED} {clean}")

        predicted = int(decide(classifier.decision, clean))
        outcome = replace(
            outcome,
            predicted=classifier.labels[predicted],
            margin=float(lead(classifier.decision, clean, predicted)),
            probability=float(probabilities(clean)[item.label]),
        )
        if predicted != item.label:
            return replace(outcome, outcome="wrong", queries=1)

        if item.row not in subjects:
            goal = goal_for(item.label, self.arena.target, classifier.decision)
            wins = [text.with_edits(win.edits) for win in self.bare_wins[item.row]]
            subjects[item.row] = Subject(text, goal, classifier.reach(item.text), float(goal.margin(clean)), wins)
        case = Case(self.arena, subjects[item.row], attack.name, attack.limits)
        error = None
        try:
            with suppress(SearchOver):
                yield from attack.search(case)
            if not case.win:
                with suppress(SearchOver):
                    yield from case.appeal()
        except PassingError as passing:
            return Failure(item.row, str(passing))
        except ServiceError as lasting:
            error = lasting
        outcome = replace(outcome, queries=max(case.queries, 1), gradients=case.gradients)
        return self._judged(outcome, case, item, error)

    def _judged(self, outcome: Outcome, case: Case, item: Item, error: ServiceError | None) -> Outcome:
        classifier = self.arena.classifier
        if case.win:
            winner, logits = case.win
            return replace(
                outcome,
                outcome="broken",
                adversarial_text=winner.string,
                adversarial_label=classifier.labels[int(decide(classifier.decision, logits))],
                adversarial_probability=float(probabilities(logits)[item.label]),
                edits=winner.edits,
            )
        if error:
            return replace(outcome, reason=f"{RAISED} {error}")
        if not is_covered(case.text, self.arena.lexicon):
            return replace(outcome, reason="the lexicon does not cover its language")
        if not case.tried:
            return replace(outcome, reason="nothing to edit")
        answers = _some_answers(case) if self.victim.description.revision is None else []
        return replace(outcome, outcome="survived", answers=answers)


def _some_answers(case: Case) -> list[StoredAnswer]:
    """The nearest misses and a random few, since a changed model may differ only on attacked text."""
    chosen = [text for _, _, text in case.closest]
    chosen += case.rng.sample(case.tried, min(len(case.tried), STORED_ANSWERS - len(chosen)))
    return [StoredAnswer(text.edits, case.subject.scores[text.key]) for text in dict.fromkeys(chosen)]
