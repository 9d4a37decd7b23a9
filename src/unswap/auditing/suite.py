"""Which attacks run, and on which examples."""

from collections.abc import Sequence
from dataclasses import dataclass

from unswap.attacks import ATTACKS
from unswap.attacks.characters import Characters
from unswap.attacks.transfer import Transfer
from unswap.core.engine import Search
from unswap.core.outcome import NO_ATTACK
from unswap.errors import InputError, choose
from unswap.search.attack import Attack, Needs
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint

# Changing a list, or what one of its attacks does, needs a new name: figures compare only within one.
DEFAULT_SUITE = "standard-2"
EVASION_SUITE = "evasion-1"
_MOST_WINS_A_SECOND_FIRST = [
    ATTACKS[name] for name in ("characters", "slips", "exchange", "synonyms", "mixed", "label-only")
]
_SEARCHES_FOR_EVASION = [ATTACKS["padding"], ATTACKS["disguises"], Characters(constraints=()), ATTACKS["combined"]]
_BARE_WINS = Transfer(steps=0)  # the suite's own searches do more through a defense than its further steps


@dataclass(frozen=True)
class _NoAttack(Attack):
    name: str = NO_ATTACK
    constraints: tuple[Constraint, ...] = ()

    def search(self, state: SearchState) -> Search[None]:
        yield from ()


@dataclass(frozen=True)
class Suite:
    name: str | None
    attacks: list[Attack]

    @property
    def is_chained(self) -> bool:
        """In a named suite, each attack gets only the survivors of those before it. Otherwise it gets every example."""
        return self.name is not None

    @property
    def attacks_at_all(self) -> bool:
        return self.attacks != [_NoAttack()]

    def without_defense(self) -> "Suite":
        rest = [attack for attack in self.attacks if Needs.BARE_WINS not in attack.needs]
        return Suite(self.name, rest or [ATTACKS["guided"]])


def plan(attacks: Sequence[str | Attack] | str | None, *, defended: bool, evasion: bool = False) -> Suite:
    if not attacks:
        return _default(defended=defended, evasion=evasion)
    chosen: dict[str, Attack] = {}
    for entry in [attacks] if isinstance(attacks, str) else attacks:
        attack = choose("attack", entry, ATTACKS | {NO_ATTACK: _NoAttack()}) if isinstance(entry, str) else entry
        if Needs.BARE_WINS in attack.needs and not defended:
            raise InputError(f"The attack {attack.name!r} is for a defended model. Add --repair.")
        if Needs.EVASION in attack.needs and not evasion:
            raise InputError(f"The attack {attack.name!r} is for a guard. Give --guard, and --threat evasion.")
        if chosen.setdefault(attack.name, attack) != attack:
            raise InputError(f"Two different attacks are called {attack.name!r}. Give one of them another `name`.")
    if NO_ATTACK in chosen and list(chosen.values()) != [_NoAttack()]:
        raise InputError("--attack none goes with no other attack.")
    if defended and NO_ATTACK not in chosen:  # a win against the bare model that the defense misses is a win
        chosen.setdefault("transfer", ATTACKS["transfer"])
    return Suite(None, list(chosen.values()))


def _default(*, defended: bool, evasion: bool) -> Suite:
    transfer: list[Attack] = [_BARE_WINS] if defended else []
    if evasion:  # the tricks come first, so that each meets every text
        return Suite(EVASION_SUITE, [ATTACKS["tricks"], *transfer, *_SEARCHES_FOR_EVASION])
    return Suite(DEFAULT_SUITE, [*transfer, *_MOST_WINS_A_SECOND_FIRST])
