"""Print 100 random wins from the runs of guards.py, to be read for whether they are still the same spam or abuse.

Each way to win comes equally often, as far as it has wins, since the commonest leaves the payload untouched.
"""

import argparse
from collections import defaultdict
from itertools import zip_longest
from pathlib import Path
from random import Random

import unswap
from unswap.results.report.pieces import pieces

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("runs", type=Path, nargs="+", help="run folders")
wins = [win for run in parser.parse_args().runs for win in unswap.Audit.load(run).wins]
Random(0).shuffle(wins)
by_way = defaultdict(list)
for win in wins:
    by_way[win.trick or win.attack].append(win)
print({way: len(own) for way, own in by_way.items()})
in_turn = [win for turn in zip_longest(*by_way.values()) for win in turn if win]
for win in in_turn[:100]:
    shown = ""
    for old, new in pieces(win):
        if new is None:
            shown += old
        else:
            shown += new if old else f" [{len(new.split())} words of padding] "
    print(win.trick or win.attack, repr(win.text[:150]), repr(shown[:250]), sep=" | ")
