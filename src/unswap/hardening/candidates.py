"""Which defenses are tried on which model."""

from collections.abc import Sequence
from typing import Any

from unswap.defending import tuned
from unswap.defenses import as_defense
from unswap.errors import InputError
from unswap.hardening.candidate import Candidate, Task
from unswap.hardening.guards import guard_candidates
from unswap.hardening.votes import check_votes_apply, vote_candidates
from unswap.hardening.workspace import Workspace
from unswap.repairs.options import RepairOptions

USUAL_WORDS = 3  # that votes are trained against, if no proof is asked for


def candidates_for(task: Task, work: Workspace, *, certify: int | None, **of_repairs: Any) -> list[Candidate]:
    """Of equally strong ones the first is kept. `of_repairs` are a repair's masked LM, precision and device."""
    if task.flagging and not certify:
        return work.fitted("guards", lambda: guard_candidates(task))
    decode = _repair("decode", task, of_repairs)
    if certify:
        return _votes(task, certify, decode, work)
    repairs = decode + _repair("auto", task, of_repairs)
    try:
        check_votes_apply(task, USUAL_WORDS)
    except InputError:
        task.announce("Not trying votes, which are for single texts of more than a few words.")
        return repairs
    return repairs + _votes(task, USUAL_WORDS, decode, work)


def _votes(task: Task, words: int, behind: Sequence[Candidate], work: Workspace) -> list[Candidate]:
    """A repair goes behind the votes, where it leaves their proof whole."""
    defenses = [defense for candidate in behind for defense in candidate.defenses]
    names = [candidate.name for candidate in behind]
    found = work.fitted("votes", lambda: vote_candidates(task, words, defenses))
    return [Candidate(", ".join([candidate.name, *names]), candidate.defenses) for candidate in found]


def _repair(name: str, task: Task, options: dict[str, Any]) -> list[Candidate]:
    """None if it is not for the task's language."""
    try:
        repair = tuned(name, RepairOptions(), language=task.language.code, **options)
    except InputError:
        task.announce(f"Not trying {name}, which does not know {task.language.name}.")
        return []
    return [Candidate(name, [as_defense(repair)])]
