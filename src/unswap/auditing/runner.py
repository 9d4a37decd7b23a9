"""Put examples through a suite of attacks, a block at a time, yielding outcomes as they finish."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from unswap.auditing.suite import Suite
from unswap.auditing.verdicts import clean_outcome, search_outcome
from unswap.auditing.victim import Prediction, Victim
from unswap.core import engine
from unswap.core.engine import Search, ServiceError
from unswap.core.goal import goal_for
from unswap.core.outcome import NO_ATTACK, Outcome
from unswap.core.retries import PassingError
from unswap.core.text import Edit, last_field
from unswap.data.examples import Example
from unswap.models.http.endpoint import is_remote
from unswap.search.attack import Attack, Needs, run_attack
from unswap.search.attacked_text import AttackedText
from unswap.search.context import AttackContext
from unswap.search.state import SearchState

BLOCK = 512  # examples whose scores are remembered from one attack to the next
CHARACTERS_PER_TOKEN = 4
KEPT_PER_SEARCH = 3  # texts: the current one, and finalists
FEWEST_IN_FLIGHT = 8
REMOTE_IN_FLIGHT = 16  # the cap on calls loses the searches that it interrupts
RECHECKED = 12  # examples of each block that the next attack tries even after transfer won, to show a stall


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """Some examples, and all that attacking them takes besides the models. It can be sent to a worker."""

    suite: Suite
    examples: Sequence[Example]
    target: int | None
    clean: Mapping[int, Prediction]  # by row
    earlier: Sequence[Outcome]  # of an interrupted run
    bare: Sequence[Outcome]  # against the model without its defense
    rechecked_rows: frozenset[int]
    harmless: Sequence[str] = ()  # for a guard: texts to pad with


@dataclass(frozen=True)
class Failure:
    """The model was out of order on this row. That is no outcome, so the next run tries it again."""

    row: int
    message: str


def rechecked_rows(examples: Sequence[Example]) -> frozenset[int]:
    return frozenset(example.row for place, example in enumerate(examples) if place % BLOCK < RECHECKED)


class SuiteRunner:
    def __init__(self, context: AttackContext, victim: Victim, assignment: Assignment) -> None:
        self.context = context
        self.victim = victim
        self.assignment = assignment
        self._verdicts = {(outcome.row, outcome.attack): outcome.outcome for outcome in assignment.earlier}
        self._failed_rows: set[int] = set()
        self._attacked: dict[int, AttackedText] = {}  # by row, so that later attacks reuse the scores of earlier ones
        self._bare_wins: dict[int, list[list[Edit]]] = defaultdict(list)
        for outcome in sorted(assignment.bare, key=lambda outcome: outcome.attack):
            if outcome.outcome == "broken":
                self._bare_wins[outcome.row].append(outcome.edits)

    def results(self) -> Iterator[Outcome | Failure]:
        examples = self.assignment.examples
        for start in range(0, len(examples), BLOCK):
            self._attacked.clear()
            for attack in self.assignment.suite.attacks:
                yield from self._run(attack, self._due(examples[start : start + BLOCK], attack))

    def _run(self, attack: Attack, examples: Sequence[Example]) -> Iterator[Outcome | Failure]:
        clock = time.perf_counter()
        searches = (self._search(attack, example) for example in examples)
        for result in engine.run(searches, width=self._width(examples), answer=self.victim.retrier.answer):
            if isinstance(result, Failure):
                self._failed_rows.add(result.row)
                yield result
                continue
            self._verdicts[result.row, result.attack] = result.outcome
            is_needed_again = self.assignment.suite.is_chained and result.outcome != "broken"
            # Under noise an unlucky score must not stand for all later attacks.
            if not is_needed_again or self.victim.description.random:
                self._attacked.pop(result.row, None)
            seconds = time.perf_counter() - clock
            clock += seconds
            yield replace(result, seconds=round(seconds, 4))

    def _width(self, examples: Sequence[Example]) -> int:
        """How many searches may be in flight, so that a text is still kept when its turn comes again."""
        if is_remote(self.context.classifier):
            return REMOTE_IN_FLIGHT
        drafts = self.context.drafts
        if not drafts or not examples:
            return BLOCK
        tokens = fmean(min(len(last_field(example.text)) / CHARACTERS_PER_TOKEN + 2, 512) for example in examples)
        return int(np.clip(drafts.room / (KEPT_PER_SEARCH * tokens), FEWEST_IN_FLIGHT, BLOCK))

    def _due(self, block: Sequence[Example], attack: Attack) -> list[Example]:
        suite = self.assignment.suite
        left = [e for e in block if (e.row, attack.name) not in self._verdicts and e.row not in self._failed_rows]
        if not suite.is_chained:
            return left
        before = suite.attacks[: suite.attacks.index(attack)]
        due = [example for example in left if not any(self._has_fallen(example, earlier) for earlier in before)]
        if before and Needs.BARE_WINS in before[-1].needs:
            rechecked = [example for example in left if example.row in self.assignment.rechecked_rows]
            due += [example for example in rechecked if self._verdicts.get((example.row, "transfer")) == "broken"]
        return due

    def _has_fallen(self, example: Example, attack: Attack) -> bool:
        return self._verdicts.get((example.row, attack.name)) in ("broken", "wrong")

    def _search(self, attack: Attack, example: Example) -> Search[Outcome | Failure]:
        clean = self.assignment.clean[example.row]
        if isinstance(clean, PassingError):
            return Failure(example.row, str(clean))
        outcome = clean_outcome(example, attack.name, clean, self.context)
        if isinstance(clean, ServiceError) or (outcome.outcome == "wrong" and Needs.MISSED_TEXTS not in attack.needs):
            return outcome
        if attack.name == NO_ATTACK:
            return replace(outcome, reason="no attack was asked for")

        if example.row not in self._attacked:
            goal = goal_for(example.label_index, self.assignment.target, self.context.classifier.decision)
            bare_wins = self._bare_wins[example.row]
            harmless = self.assignment.harmless
            self._attacked[example.row] = AttackedText.of(example.text, goal, clean, self.context, bare_wins, harmless)
        state = SearchState(self.context, self._attacked[example.row], attack.name, attack.constraints)
        error = None
        try:
            yield from run_attack(attack, state)
        except PassingError as passing:
            return Failure(example.row, str(passing))
        except ServiceError as lasting:
            error = lasting
        return search_outcome(outcome, state, error, keep_answers=self.victim.description.revision is None)
