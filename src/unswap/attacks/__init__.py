"""Attacks: each is a search for one example, written as a generator that the engine resumes."""

from unswap.attacks.bae import BAE
from unswap.attacks.bert_attack import BertAttack
from unswap.attacks.characters import Characters
from unswap.attacks.combined import Combined
from unswap.attacks.decoy import Decoy
from unswap.attacks.deepwordbug import DeepWordBug
from unswap.attacks.disguises import Disguises
from unswap.attacks.guided import Guided
from unswap.attacks.label_only import LabelOnly
from unswap.attacks.mixed import Mixed
from unswap.attacks.padding import Padding
from unswap.attacks.pwws import PWWS
from unswap.attacks.slips import Exchange, Slips
from unswap.attacks.synonyms import Synonyms
from unswap.attacks.textbugger import TextBugger
from unswap.attacks.textfooler import TextFooler
from unswap.attacks.transfer import Transfer
from unswap.attacks.tricks import Tricks
from unswap.search.attack import Attack

_ALL: list[Attack] = [
    TextFooler(),
    PWWS(),
    BertAttack(),
    TextBugger(),
    DeepWordBug(),
    BAE(),
    Guided(),
    Guided(name="guided-quick", sweeps=0),
    Characters(),
    Slips(),
    Synonyms(),
    Exchange(),
    Mixed(),
    LabelOnly(),
    Tricks(),
    Padding(),
    Disguises(),
    Combined(),
    Transfer(),
    Decoy(),
]
ATTACKS = {attack.name: attack for attack in _ALL}
