"""Attacks: each is a search for one example, written as a generator that the engine resumes."""

from unswap.attacks.bae import BAE
from unswap.attacks.bert_attack import BertAttack
from unswap.attacks.characters import Characters
from unswap.attacks.decoy import Decoy
from unswap.attacks.deepwordbug import DeepWordBug
from unswap.attacks.guided import Guided
from unswap.attacks.label_only import LabelOnly
from unswap.attacks.mixed import Mixed
from unswap.attacks.pwws import PWWS
from unswap.attacks.synonyms import Synonyms
from unswap.attacks.textbugger import TextBugger
from unswap.attacks.textfooler import TextFooler
from unswap.attacks.transfer import Transfer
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
    Synonyms(),
    Mixed(),
    LabelOnly(),
    Transfer(),
    Decoy(),
]
ATTACKS = {attack.name: attack for attack in _ALL}
