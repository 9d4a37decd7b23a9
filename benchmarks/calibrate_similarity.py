"""Find the sentence-similarity floors that 95% of real attacks' edits pass, and check them on other rows."""

import numpy as np
from common import arguments, rows, share

from unswap.attacks import ATTACKS
from unswap.core.text import Text
from unswap.models.similarity import sentence_encoder
from unswap.threats.constraints import Similarity


def cosines(attacks, floor):
    pairs = []
    for row in attacks:
        clean, attacked = Text.parse(row["original"]), Text.parse(row["adversarial"])
        if floor.window is None:
            pairs.append((clean.window(0, None), attacked.window(0, None)))
        elif len(clean) == len(attacked) >= floor.window:
            # The logs do not say in which order the edits were made, so each is judged against the clean text.
            changed = [at for at in range(len(clean)) if clean.original(at) != attacked.original(at)]
            edited = [(at, clean.swap(at, attacked.original(at))) for at in changed]
            pairs += [(clean.window(at, floor.window), text.window(at, floor.window)) for at, text in edited]
    before, after = (sentence_encoder().embed(side) for side in zip(*pairs))
    return (before * after).sum(1)


args = arguments(__doc__, n=300)
for name, files in ("textfooler", ["sst2", "yelp", "imdb"]), ("textbugger", ["yelp"]):
    floor = next(own for own in ATTACKS[name].constraints if isinstance(own, Similarity))
    attacks = [row for file in files for row in rows(args.data / f"attacked/{file}.{name}.jsonl.gz")[: args.n]]
    tuning, held_out = cosines(attacks[::2], floor), cosines(attacks[1::2], floor)
    print(f"{name}: 5th percentile {np.quantile(tuning, 0.05):.3f} on {len(tuning)} edits;", end=" ")
    print(f"the floor in use, {floor.threshold}, passes {share(held_out >= floor.threshold)} of the others")
