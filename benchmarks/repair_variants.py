"""Time repairs on what an attack asks of them: batches of texts that differ from one sentence in one word."""

from random import Random
from time import process_time

from common import TEST_FILES, arguments, repair_named, rows

import unswap
from unswap.language.candidates import Candidates
from unswap.language.english.language import ENGLISH

args = arguments(__doc__, sentences=4, batch=150, repairs=["auto"])
candidates = Candidates(ENGLISH, unswap.load_lexicon())
rng = Random(0)


def typos(word):
    return sorted({typo.lower() for _ in range(8) for typo in candidates.slips(word, rng)} - {word})


def synonyms(word):
    return candidates.neighbors([word])[0]


def variants(source, replacements):
    text = ENGLISH.parse(source)
    found = []
    for position, word in enumerate(text.words):
        if not ENGLISH.is_stop_word(word):
            found += [text.swap(position, new).string for new in replacements(word)]
    return rng.sample(found, min(args.batch, len(found)))


test_rows = rng.sample(rows(args.data / TEST_FILES["sst2"]), args.sentences)
batches = {kind.__name__: [variants(row["text"], kind) for row in test_rows] for kind in (typos, synonyms)}
for spec in args.repairs:
    repair = repair_named(spec)
    repair(["Load the wondrous modle first."])
    for kind, own in batches.items():
        start = process_time()
        for batch in own:
            repair(batch)
        count = sum(map(len, own))
        print(f"{spec}, {count} {kind}: {count / (process_time() - start):.0f} texts a CPU second", flush=True)
