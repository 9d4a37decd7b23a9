"""Which attacks run, and on which examples."""

from collections.abc import Sequence
from dataclasses import dataclass

from unswap.attacks import ATTACKS
from unswap.errors import InputError, choose
from unswap.outcome import AGAINST_DEFENSES
from unswap.search.attack import Attack

# Changing the list, or what one of its attacks does, needs a new name: figures compare only within one.
DEFAULT_SUITE = "standard-1"
_CHEAPEST_FIRST = "guided-quick deepwordbug textfooler pwws label-only textbugger bae bert-attack guided"


@dataclass(frozen=True)
class Suite:
    """A named suite gives each attack only the survivors of those before it. Otherwise each gets every example."""

    name: str | None
    attacks: list[Attack]


def plan(attacks: Sequence[str | Attack] | str | None, *, defended: bool) -> Suite:
    if not attacks:
        return Suite(
            DEFAULT_SUITE, [ATTACKS[name] for name in (*(AGAINST_DEFENSES * defended), *_CHEAPEST_FIRST.split())]
        )
    # A win against the bare model that the repair misses is a win, so transfer always runs.
    wanted = [*([attacks] if isinstance(attacks, str) else attacks), *(["transfer"] * defended)]
    chosen: dict[str, Attack] = {}
    for entry in wanted:
        attack = choose("attack", entry, ATTACKS) if isinstance(entry, str) else entry
        if attack.name in AGAINST_DEFENSES and not defended:
            raise InputError(f"The attack {attack.name!r} is for a defended model. Add --repair (repair=).")
        if chosen.setdefault(attack.name, attack) != attack and entry != "transfer":
            raise InputError(f"Two different attacks are called {attack.name!r}. Give one of them another `name`.")
    return Suite(None, list(chosen.values()))


def without_defense(suite: Suite) -> Suite:
    rest = [attack for attack in suite.attacks if attack.name not in AGAINST_DEFENSES]
    return Suite(suite.name, rest or [ATTACKS["guided"]])
