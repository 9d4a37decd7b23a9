"""Which attacks run, and on which examples."""

from collections.abc import Sequence
from dataclasses import dataclass

from unswap.attacks import ATTACKS
from unswap.errors import InputError, choose
from unswap.search.attack import Attack, Needs

# Changing the list, or what one of its attacks does, needs a new name: figures compare only within one.
DEFAULT_SUITE = "standard-1"
_CHEAPEST_FIRST = (
    "guided-quick",
    "deepwordbug",
    "textfooler",
    "pwws",
    "label-only",
    "textbugger",
    "bae",
    "bert-attack",
    "guided",
)
_FIRST_IF_DEFENDED = ("transfer", "decoy")


@dataclass(frozen=True)
class Suite:
    name: str | None
    attacks: list[Attack]

    @property
    def is_chained(self) -> bool:
        """In a named suite, each attack gets only the survivors of those before it. Otherwise it gets every example."""
        return self.name is not None

    def without_defense(self) -> "Suite":
        rest = [attack for attack in self.attacks if Needs.BARE_WINS not in attack.needs]
        return Suite(self.name, rest or [ATTACKS["guided"]])


def plan(attacks: Sequence[str | Attack] | str | None, *, defended: bool) -> Suite:
    if not attacks:
        names = [*_FIRST_IF_DEFENDED, *_CHEAPEST_FIRST] if defended else _CHEAPEST_FIRST
        return Suite(DEFAULT_SUITE, [ATTACKS[name] for name in names])
    chosen: dict[str, Attack] = {}
    for entry in [attacks] if isinstance(attacks, str) else attacks:
        attack = choose("attack", entry, ATTACKS) if isinstance(entry, str) else entry
        if Needs.BARE_WINS in attack.needs and not defended:
            raise InputError(f"The attack {attack.name!r} is for a defended model. Add --repair.")
        if chosen.setdefault(attack.name, attack) != attack:
            raise InputError(f"Two different attacks are called {attack.name!r}. Give one of them another `name`.")
    if defended:  # a win against the bare model that the defense misses is a win
        chosen.setdefault("transfer", ATTACKS["transfer"])
    return Suite(None, list(chosen.values()))
