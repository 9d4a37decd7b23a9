"""Train with each method on the same rows, and attack with a lexicon that none of them has seen. It resumes.

A method is a name, or `release` for `swaps` as the release in --release has it. An attack is a name, which runs under
`constrained` with --lexicon, or `suite` for the default audit with the built-in lexicon.
"""

import json
import os
import random
import subprocess
import sys
from math import ceil
from pathlib import Path

from common import BERT, TEST_FILES, TINY, arguments, kept, rows, share, survivors

import unswap

BATCH_SIZE = 32
# Each training has a process of its own, so that it can be another release's, and so that it warms no other's caches.
TRAIN = """
import json, sys, time
from unswap import train
options = json.loads(sys.argv[1])
start = time.process_time()
train(**options)
print(time.process_time() - start)
"""

args = arguments(
    __doc__,
    methods=["plain", "mawp", "swaps"],
    release="",
    attacks=["guided"],
    name="ag_news",
    lexicon="words/counter-fitted-swaps.json.gz",
    model=TINY,
    masked_lm=BERT,
    rows=10_000,
    epochs=2,
    learning_rate=3e-4,
    seed=0,
    n=300,
    out=Path("runs/carry-over"),
)
HOME = args.out / f"{Path(args.model).name}-{args.name}-{args.rows}x{args.epochs}-{args.learning_rate}-{args.seed}"
TEST = args.data / TEST_FILES[args.name]


def training_file():
    path = HOME / "train.jsonl"
    every_row = rows(args.data / args.name / ("sentences.jsonl.gz" if args.name == "sst2" else "train.jsonl.gz"))
    random.Random(0).shuffle(every_row)
    HOME.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in every_row[: args.rows]))
    return path


def train(method):
    """The CPU seconds that it took. Those of a resumed run count only from its checkpoint."""
    options = {
        "model": args.model,
        "data": str(training_file()),
        "out": str(HOME / method),
        "epochs": args.epochs,
        "learning_rate": args.learning_rate,
        "batch_size": BATCH_SIZE,
        "seed": args.seed,
    }
    environment = dict(os.environ)
    if method == "release":
        environment["PYTHONPATH"] = args.release
    else:
        options |= {"method": method, "hold_out": 0}
    printed = subprocess.check_output([sys.executable, "-c", TRAIN, json.dumps(options)], env=environment)
    return float(printed.split()[-1])


def right_answers(method):
    test = rows(TEST)
    answers = unswap.load(HOME / method).logits([row["text"] for row in test]).argmax(1)
    return (answers == [row["label"] for row in test]).tolist()


def left_standing(method, attack):
    options = {"attacks": [attack], "threat": "constrained", "lexicon": args.data / args.lexicon}
    if attack == "suite":
        options = {}
    audit = unswap.audit(HOME / method, TEST, n=args.n, masked_lm=args.masked_lm, under=HOME / "audits", **options)
    return survivors(audit)


def report(method):
    seconds = kept(HOME / f"{method}.seconds.json", lambda: train(method))
    steps = args.epochs * ceil(len(rows(HOME / "train.jsonl")) / BATCH_SIZE)
    right = kept(HOME / f"{method}.clean.json", lambda: right_answers(method))
    print(f"{method}: {seconds / steps:.3f} CPU seconds a step, clean {share(right)}", flush=True)
    for attack in args.attacks:
        print(f"  {attack}: {share(left_standing(method, attack))}", flush=True)


for method in args.methods:
    report(method)
