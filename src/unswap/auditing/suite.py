"""Which attacks run, and on which examples."""

from collections.abc import Sequence
from dataclasses import dataclass

from unswap.attacks import ATTACKS
from unswap.attacks.transfer import Transfer
from unswap.errors import InputError, choose
from unswap.search.attack import Attack, Needs

# Changing the list, or what one of its attacks does, needs a new name: figures compare only within one.
DEFAULT_SUITE = "standard-2"
_MOST_WINS_A_SECOND_FIRST = ("characters", "synonyms", "mixed", "label-only")
_FIRST_IF_DEFENDED = Transfer(steps=0)  # the suite's own searches do more through a defense than its further steps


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
        direct = [ATTACKS[name] for name in _MOST_WINS_A_SECOND_FIRST]
        return Suite(DEFAULT_SUITE, [_FIRST_IF_DEFENDED, *direct] if defended else direct)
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
