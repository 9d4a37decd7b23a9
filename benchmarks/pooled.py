"""What `auto` does in front of a classifier: to clean answers, to other people's wins, and to the cost. It resumes.

The wins are those in the first half of each public file that fool the victim, whose clean text it gets right.
"""

import random
import time
from pathlib import Path

from common import TEST_FILES, arguments, kept, repair_named, rows, share, where

import unswap

args = arguments(
    __doc__,
    victims=None,
    sets=["sst2:400", "ag_news:300", "yelp:200"],
    wins=400,
    repairs=["auto", "mask-defense:4"],
    out=Path("runs/pooled"),
)


def first_half(path):
    """Settings are chosen on the second."""
    every = rows(path)
    return every[: len(every) // 2]


def clean_rows(name, count):
    sample = random.Random(0).sample(first_half(args.data / TEST_FILES[name]), count)
    return [(row["text"], row["label"]) for row in sample]


def public_wins(model, path):
    public = first_half(path)[: args.wins]
    originals = {row["adversarial"]: row["original"] for row in public}
    fooled = where(model, [(row["adversarial"], row["label"]) for row in public], False)
    right = where(model, [(originals[text], label) for text, label in fooled], True)
    return [(text, label) for text, label in fooled if (originals[text], label) in right]


def seconds(classifier, texts):
    """Of processor time."""
    classifier.logits(["A frist text, which loads what a repair needs."])
    start = time.process_time()
    answers = classifier.logits(texts)
    return answers.argmax(1).tolist(), time.process_time() - start


def measured(classifier, cases):
    answers, spent = seconds(classifier, [text for text, _ in cases])
    return {"right": [answer == label for answer, (_, label) in zip(answers, cases)], "seconds": spent}


for entry in args.sets:
    name, count = entry.split(":")
    model = unswap.load(args.victims / name)
    sets = {"clean": kept(args.out / f"{name}.{count}.json", lambda: where(model, clean_rows(name, int(count)), True))}  # noqa: B023
    for path in sorted(args.data.glob(f"attacked/{name}.*")) if args.wins else ():
        attack = path.name.split(".")[1]
        sets[attack] = kept(args.out / f"{name}.{attack}.json", lambda: public_wins(model, path))  # noqa: B023
    bare = kept(args.out / f"{name}.{count}.none.json", lambda: measured(model, sets["clean"]))  # noqa: B023
    for spec in args.repairs:
        defended = unswap.defend(model, repair_named(spec))
        for title, cases in sets.items():
            found = kept(args.out / f"{name}.{title}.{spec}.json", lambda: measured(defended, cases))  # noqa: B023
            cost = f", at {found['seconds'] / bare['seconds']:.1f} times the bare model's cost" * (title == "clean")
            print(f"{name}, {spec}, {title}: {share(found['right'])}{cost}", flush=True)
