"""Check the built-in lexicon against word similarity ratings and against the original counter-fitted vectors."""

import gzip
import json

import numpy as np
from common import arguments
from scipy.stats import spearmanr

import unswap
from unswap.language.english.language import DATA

args, lexicon = arguments(__doc__), unswap.load_lexicon()
print(f"{lexicon.name}: {len(lexicon.words):,} words, {sum(p.stat().st_size for p in DATA.iterdir()) / 1e6:.1f} MB")
pairs = [line.split("\t") for line in (args.data / "words/SimLex-999.txt").read_text().splitlines()[1:]]
for name, part in ("all", pairs), ("even rows, used to pick settings", pairs[::2]), ("odd rows", pairs[1::2]):
    cosines = np.nan_to_num([lexicon.cosines(pair[0], [pair[1]])[0] for pair in part])
    print(f"SimLex-999, {name}: {spearmanr(cosines, [float(pair[3]) for pair in part])[0]:.3f}")
for name, opener in ("counter-fitted-top8.json.gz", gzip.open), ("textfooler-swaps.json", open):
    with opener(args.data / "words" / name, "rt") as stream:
        table = dict(sorted(json.load(stream).items())[::10])
    near = [dict(found) for found in lexicon.neighbors(list(table))]
    hits = [other in found for others, found in zip(table.values(), near) for other in others]
    print(f"{name}: {np.mean(hits):.0%} of {len(hits):,} pairs are within 50 neighbours")
