"""How many attacks Mask-Defense repairs and how many clean texts it keeps, exactly and with every 8th word masked.

--runs are finished runs against the victim. Other people's attacks that also fool it are tried too.
"""

import random
from pathlib import Path

from common import TEST_FILES, arguments, rows, share

import unswap

args = arguments(__doc__, victims=None, name="ag_news", runs=[Path()], clean=200, transferred=100)
model = unswap.load(args.victims / args.name)


def where(cases, right):
    predicted = model.logits([text for text, _ in cases]).argmax(1)
    return [case for case, guess in zip(cases, predicted) if (guess == case[1]) == right]


sample = random.Random(0).sample(rows(args.data / TEST_FILES[args.name]), args.clean)
sets = {"clean kept": where([(row["text"], row["label"]) for row in sample], True)}
for audit in map(unswap.Audit.load, filter(lambda run: run != Path(), args.runs)):
    sets[audit.summary["attack_names"][0]] = [(w.adversarial_text, model.labels.index(w.label)) for w in audit.wins]
public = [row for path in sorted(args.data.glob(f"attacked/{args.name}.*")) for row in rows(path)]
public = random.Random(0).sample(public, args.transferred)
correct = set(where([(row["original"], row["label"]) for row in public], True))
sets["transferred"] = where(
    [(r["adversarial"], r["label"]) for r in public if (r["original"], r["label"]) in correct], False
)
for every in None, 8:
    defended = unswap.defend(model, unswap.MaskDefense(every=every))
    for name, cases in sets.items():
        predicted = defended.logits([text for text, _ in cases]).argmax(1)
        print(f"every={every} {name}: {share(p == label for p, (_, label) in zip(predicted, cases))}", flush=True)
