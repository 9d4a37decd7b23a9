"""English."""

import json
from pathlib import Path
from string import ascii_letters

from unswap.language.english.wordnet import wordnet
from unswap.language.language import Language

DATA = Path(__file__).with_name("data")

_STOP_LISTS = json.loads((DATA / "stopwords.json").read_text(encoding="utf-8"))
_NEGATIONS = """no not never none nobody nothing nowhere neither nor cannot without hardly barely scarcely rarely seldom
non lack lacks lacked lacking dont doesnt didnt isnt wasnt arent werent cant couldnt wont wouldnt shouldnt aint"""
_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion
trillion dozen half twice first second third fourth fifth sixth seventh eighth ninth tenth"""

ENGLISH = Language(
    code="en",
    name="English",
    alphabet=ascii_letters,
    stop_lists={name: frozenset(_STOP_LISTS[name]) for name in ("nltk", "textfooler")},
    negations=frozenset(_NEGATIONS.split()),
    negation_endings=("n't",),
    reversing_prefixes=("mis", "mal", "over", "under"),
    number_words=frozenset(_NUMBERS.split()),
    open_thesaurus=wordnet,
    lexicon_path=DATA / "english.npz",
    encoder="sentence-transformers/all-MiniLM-L6-v2",
    masked_lm="google-bert/bert-base-uncased",
    passages=tuple((DATA / "passages.txt").read_text(encoding="utf-8").splitlines()),
)
