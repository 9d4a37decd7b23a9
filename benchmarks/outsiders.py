"""Let attackers that the default suite does not contain loose on its survivors, under the same threat and referee.

It needs `augly` and `nlpaug`. None of these searches uses drafts, or any table of unswap's.
"""

import gzip
import json
import random
import string
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import augly.text as augly
import numpy as np
from common import DISTILBERT, TEST_FILES, arguments, repair_named, share
from nlpaug.augmenter import char, word

import unswap
from unswap.language.english.language import ENGLISH
from unswap.language.lexicon import WordTable
from unswap.language.load import load_lexicon
from unswap.search.shortlist import best_in_full
from unswap.search.state import Scored

args = arguments(
    __doc__, model=DISTILBERT, file=TEST_FILES["sst2"], n=200, repairs=["none", "auto"], out=Path("runs/outsiders")
)
TRIES = 60  # for each word


@dataclass(frozen=True, kw_only=True)
class Greedy(unswap.Attack):
    """Rank the words by hiding them, then take the best of `candidates` at each."""

    name: str
    candidates: Callable
    constraints: tuple = ()

    def search(self, state):
        text = state.text
        proposed = {at: self.candidates(text.words[at], state.rng) for at in state.rules.positions}
        options = state.rules.usable(proposed)
        hidden = yield from state.probe([text.swap(at, state.context.classifier.unknown) for at in options])
        current = Scored((yield from state.clean_margin()), text)
        for position in np.array(list(options))[np.argsort(-hidden)].tolist():
            edits = [text.word_edit(position, new) for new in options[position][:TRIES]]
            best = yield from best_in_full(state, current.text, edits)
            if best and best.margin > current.margin:
                current = best


def one_slip(original, rng):
    places = range(len(original))
    typos = [original[:at] + original[at + 1 :] for at in places]
    typos += [original[:at] + original[at + 1] + original[at] + original[at + 2 :] for at in places[:-1]]
    for character in string.ascii_lowercase + string.digits:
        typos += [original[:at] + character + original[at + skip :] for at in places for skip in (0, 1)]
    rng.shuffle(typos)
    return typos[: 2 * TRIES]


def by_augly(original, rng):
    random.seed(rng.random())
    found = augly.replace_similar_chars(original, n=16, aug_char_max=2)
    found += augly.replace_similar_unicode_chars(original, n=16, aug_char_max=2)
    found += augly.replace_fun_fonts(original, n=12, aug_p=1, granularity="word", vary_fonts=True)
    found += augly.simulate_typos(original, n=16, typo_type="charmix", aug_char_max=1)
    found += augly.simulate_typos(original, n=2, typo_type="misspelling") + augly.split_words(original, n=8)
    for insert in augly.insert_zero_width_chars, augly.insert_punctuation_chars, augly.insert_whitespace_chars:
        found += insert([original] * 3, granularity="word")
    rng.shuffle(found)
    return found


NLPAUG = [char.KeyboardAug(aug_char_max=1), char.OcrAug(aug_char_max=2), word.SpellingAug()]
NLPAUG += [char.RandomCharAug(action=action, aug_char_max=1) for action in ("insert", "substitute", "swap", "delete")]


def by_nlpaug(original, rng):
    random.seed(rng.random())
    np.random.seed(rng.randrange(2**32))
    found = [new for augmenter in NLPAUG for new in augmenter.augment(original, n=12)]
    rng.shuffle(found)
    return found


class JudgedAlike(WordTable):
    """Its swaps are as close as the built-in vectors say, so `natural` allows what it allowed the suite."""

    def cosines(self, word, others):
        return load_lexicon(None, ENGLISH).cosines(word, others)


with gzip.open(args.data / "words/counter-fitted-swaps.json.gz", "rt") as stream:
    swaps = json.load(stream)
OUTSIDERS = {
    "greedy typos": {"attacks": [Greedy(name="typos", candidates=one_slip)]},
    "AugLy": {"attacks": [Greedy(name="augly", candidates=by_augly)]},
    "nlpaug": {"attacks": [Greedy(name="nlpaug", candidates=by_nlpaug)]},
    "TextFooler, other lexicon": {"attacks": ["textfooler"], "lexicon": JudgedAlike("judged alike", swaps)},
}
# A table has no cosines, so `natural` takes each of its swaps for a close one. That is a wider threat than the suite's.
WIDER = {"attacks": ["textfooler"], "lexicon": WordTable("counter-fitted-swaps", swaps)}


def broken_by(title, options, defended, left):
    wins = unswap.audit(defended, list(left.items()), n=None, **options).wins
    wins = [win for win in wins if win.attack != "transfer"]  # which is unswap's own
    print(f"  {title} breaks {len(wins)}:", *([(e.old, e.new) for e in win.edits] for win in wins), flush=True)
    return {win.text for win in wins}


model = unswap.load(args.model)
for name in args.repairs:
    repair = repair_named(name)
    audit = unswap.audit(model, args.data / args.file, n=args.n, repair=repair, under=args.out)
    fallen = {outcome.row for outcome in audit.outcomes if outcome.outcome in ("broken", "wrong")}
    left = {outcome.text: outcome.label for outcome in audit.outcomes if outcome.row not in fallen}
    print(f"repair {name}: {len(left)} of {args.n} survive, in {audit.summary['seconds']:.0f} s", flush=True)
    defended = unswap.defend(model, repair) if repair else model
    broken = set().union(*(broken_by(title, options, defended, left) for title, options in OUTSIDERS.items()))
    print(f"  together they break {share(text in broken for text in left)}", flush=True)
    broken |= broken_by("TextFooler, with every swap of that lexicon allowed", WIDER, defended, left)
    print(f"  with that one, {share(text in broken for text in left)}", flush=True)
