"""Candidates with bounded votes: train a few tables, and give the model as small a say as the clean budget allows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from unswap.core.text import last_field
from unswap.data.examples import Example
from unswap.defenses.defended import behind as defended_by
from unswap.defenses.defense import Defense
from unswap.defenses.score import Score
from unswap.defenses.vote_table import FULL_VOTE, voters
from unswap.defenses.votes import Votes, guard_standings, settled, tame
from unswap.errors import InputError
from unswap.hardening.candidate import Candidate, Task
from unswap.hardening.vote_training import Aim, Ballots, train_votes
from unswap.language.load import load_lexicon
from unswap.models.cutoffs import is_multi_label
from unswap.models.guard import FLAGGED

# In full votes: the leads under which the model may be asked, and what may be added to a guard's flagged side.
CLOSE_CALLS = (0.1, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8, 10, 12, 15, 20, 30, 50)
SHIFTS = (*CLOSE_CALLS, 0, *(-shift for shift in CLOSE_CALLS))
SHARES_OF_BUDGET = (1, 0.5)  # a setting at the edge of the budget often passes it on other rows
WORTH_REPORTING = 0.5  # of the most that votes can prove, if none keeps the budget
SLOW_RATE = 0.05  # for words' own terms. The slow rate leaves more to their vectors
QUICK_RATE = 0.2
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Trial:
    """Votes, and their shares of the tuning rows."""

    votes: Votes
    proved: float
    clean_loss: float  # for a guard, the larger of the losses on its two sides


def vote_candidates(task: Task, words: int, behind: Sequence[Defense] = ()) -> list[Candidate]:
    """Those that prove most against `words` changed words come first. `behind` stands between votes and model.

    If nothing is proved within the clean budget, the candidates that cost least beyond it are given.
    """
    check_votes_apply(task, words)
    task.announce(f"Training votes against any {words} changed words, on {len(task.fit):,} texts.")
    tuning = Tuning(task, behind)
    trials = [trial for votes in trained_votes(task, words) for trial in tuning.trials(votes)]
    proving = sorted((trial for trial in trials if trial.proved), key=lambda trial: (-trial.proved, trial.clean_loss))
    chosen = []
    for share in SHARES_OF_BUDGET:
        within = [trial for trial in proving if trial.clean_loss <= share * task.max_clean_loss + _ROUNDING]
        chosen += within[:1]
    if not chosen:
        worthwhile = [trial for trial in proving if trial.proved >= WORTH_REPORTING * proving[0].proved]
        chosen = [min(worthwhile or trials, key=lambda trial: trial.clean_loss)]
    names = ["votes", "cautious votes"]
    distinct = dict.fromkeys(trial.votes for trial in chosen)
    return [Candidate(name, [votes, *behind]) for name, votes in zip(names, distinct)]


def check_votes_apply(task: Task, words: int) -> None:
    if words < 1:
        raise InputError(f"--certify is a number of changed words, from 1 up, not {words}.")
    if not all(isinstance(example.text, str) for example in task.fit):
        raise InputError("Votes count the words of one text, so nothing is proved of pairs. Leave out --certify.")
    if is_multi_label(task.model) and not task.flagging:
        raise InputError("A multi-label model gets votes only as a guard. Name the labels that flag with --guard.")
    usual = median(len(voters(text)) for text in _texts(task.fit))
    if usual <= words:
        raise InputError(
            f"Half of these texts have at most {usual:g} words between spaces, so changing {words} rewrites them "
            "whole. Give a smaller --certify, or leave it out."
        )


def trained_votes(task: Task, words: int) -> Iterator[Votes]:
    """One for each way of training. `close` is still to be set."""
    answers = _Answers(task)
    ballots = Ballots(_texts(task.fit), answers.of(task.fit), load_lexicon(None, task.language))
    for aim in _aims(answers, words):
        table, head_starts = train_votes(ballots, answers.count, aim, task.seed)
        yield Votes(table=table, head_starts=tuple(head_starts.tolist()), close=1, words=words, flagging=answers.sides)


class Tuning:
    """The tuning rows, with what the model makes of them, so that a setting is tried without asking it again."""

    def __init__(self, task: Task, behind: Sequence[Defense] = ()) -> None:
        self._answers = _Answers(task)
        self._texts = _texts(task.tune)
        self._truth = np.array(self._answers.of(task.tune))
        bare = self._standings(Score.of(task.model, task.flagging))
        self._was_right = bare.argmax(-1) == self._truth
        defended = defended_by(behind, task.model, task.flagging)
        self._behind = self._standings(Score.of(defended, task.flagging)) if behind else bare

    def trials(self, votes: Votes) -> Iterator[Trial]:
        """Of every setting of these votes."""
        tallies = votes.tallies(self._texts)
        attacked = np.flatnonzero(np.isin(self._truth, self._answers.defended))
        worst_leads = np.array(
            [votes.worst_leads(self._texts[at], self._truth[at], votes.words)[-1] for at in attacked]
        )
        flagged = self._answers.flagged
        for shift in map(_in_units, [0] if flagged is None else SHIFTS):
            added = np.where(np.arange(self._answers.count) == flagged, shift, 0)
            head_starts = tuple((added + votes.head_starts).tolist())
            for close in map(_in_units, CLOSE_CALLS):
                is_right = settled(tallies + added, self._behind, close).argmax(-1) == self._truth
                yield Trial(
                    votes=replace(votes, head_starts=head_starts, close=close),
                    proved=float(np.mean(worst_leads + shift >= close)),
                    clean_loss=self._clean_loss(is_right),
                )

    def _standings(self, score: Score) -> np.ndarray:
        logits = tame(score(self._texts))
        return guard_standings(score.lead(logits)) if self._answers.sides else score.decision.standings(logits)

    def _clean_loss(self, is_right: np.ndarray) -> float:
        if self._answers.flagged is None:
            return float(self._was_right.mean() - is_right.mean())
        sides = [self._truth == answer for answer in np.unique(self._truth)]
        return max(float(self._was_right[side].mean() - is_right[side].mean()) for side in sides)


class _Answers:
    """What the words vote for. A guard's two sides are its labels if it has just two, and it then need not be asked."""

    def __init__(self, task: Task) -> None:
        has_two_labels = len(task.model.labels) == 2 and not is_multi_label(task.model)
        self.sides = () if has_two_labels else task.flagging  # as `Votes.flagging`
        self.count = 2 if task.flagging else len(task.model.labels)
        self.flagged: int | None = None
        if task.flagging:
            self.flagged = FLAGGED if self.sides else task.flagging[0]
        self.defended = tuple(range(self.count)) if self.flagged is None else (self.flagged,)

    def of(self, examples: Sequence[Example]) -> list[int]:
        if self.flagged is None:
            return [example.label_index for example in examples]
        passed = 1 - self.flagged
        return [self.flagged if example.label_index == FLAGGED else passed for example in examples]


def _aims(answers: _Answers, words: int) -> list[Aim]:
    quick = Aim(words=words, defended=answers.defended, own_rate=QUICK_RATE)
    if answers.flagged is None:
        return [replace(quick, own_rate=SLOW_RATE), quick]
    # If no word can vote for passing, adding words never helps an attacker, but long harmless texts get flagged.
    return [replace(quick, one_sided=True), quick]


def _texts(examples: Sequence[Example]) -> list[str]:
    return [last_field(example.text) for example in examples]


def _in_units(full_votes: float) -> int:
    return round(full_votes * FULL_VOTE)
