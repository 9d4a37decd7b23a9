"""Tables 1 to 3 of the Mask-Defense paper, with other repairs beside it on the same texts. It resumes.

The attacks are stock, and run against the bare victim. With --full, give the paper's vectors as --lexicon, and for
--name yelp its victim, textattack/bert-base-uncased-yelp-polarity.
"""

import random
from pathlib import Path

import numpy as np
from common import TEST_FILES, arguments, kept, repair_named, rows, share, where

import unswap
from unswap.core.decision import probabilities
from unswap.core.text import WORD
from unswap.models.similarity import sentence_encoder

args = arguments(
    __doc__,
    full={"n": 1900, "clean": 1000, "repairs": ["mask-defense", "auto"]},
    victim="textattack/bert-base-uncased-ag-news",
    name="ag_news",
    attacks=["textfooler", "pwws"],
    n=50,
    clean=120,
    repairs=["mask-defense", "mask-defense:8", "auto"],
    lexicon="",
    out=Path("runs/repair"),
)
model, folder = (
    unswap.load(args.victim),
    args.out / f"{args.name}-{Path(args.victim).parent.name}-{Path(args.victim).name}",
)


def clean():
    sample = random.Random(0).sample(rows(args.data / TEST_FILES[args.name]), args.clean)
    return where(model, [(row["text"], row["label"]) for row in sample], True)


def wins(attack):
    settings = {"threat": "stock", "n": args.n, "lexicon": args.lexicon or None, "out": folder / f"{attack}-{args.n}"}
    audit = unswap.audit(model, args.data / TEST_FILES[args.name], attacks=[attack], **settings)
    outcomes = [outcome.outcome for outcome in audit.outcomes]
    wrong, broken = (share(outcome == kind for outcome in outcomes) for kind in ("wrong", "broken"))
    print(f"Table 1, {attack}: wrong from the start {wrong}, broken {broken}")
    return [(win.adversarial_text, model.labels.index(win.label)) for win in audit.wins]


def measured(repair, cases):
    texts, labels = map(list, zip(*cases))
    results, embed = repair(texts), sentence_encoder().embed
    repaired = [result.text for result in results]
    return {
        "right": (model.logits(repaired).argmax(1) == labels).tolist(),
        "similarity": float((embed(texts) * embed(repaired)).sum(1).mean()),
        "changed": sum(len(result.edits) for result in results) / sum(len(WORD.findall(text)) for text in texts),
        "flagged": float(np.mean([(result.suspicion or 0) > 0.5 for result in results])),
    }


def losses(cases):
    texts, labels = map(list, zip(*cases))
    return (-np.log(probabilities(model.logits(texts))[range(len(texts)), labels])).tolist()


sets = {f"clean-{args.clean}": kept(folder / f"clean-{args.clean}.json", clean)} if args.clean else {}
sets |= {f"{attack}-{args.n}": wins(attack) for attack in args.attacks}
for spec in args.repairs:
    repair = repair_named(spec)
    for name, cases in filter(lambda entry: entry[1], sets.items()):
        found = kept(folder / f"{name}.{Path(spec).name}.json", lambda: measured(repair, cases))  # noqa: B023
        right = np.array(found["right"])
        print(f"Table 2, {spec}, {name}: {share(right)}, similarity {found['similarity']:.3f},", end=" ")
        print(f"{found['changed']:.1%} of words changed, {found['flagged']:.0%} suspected", flush=True)
        if 0 < right.mean() < 1 and not name.startswith("clean"):
            loss = np.array(kept(folder / f"{name}.losses.json", lambda: losses(cases)))  # noqa: B023
            print(f"  Table 3: loss {loss[right].mean():.2f} if repaired, {loss[~right].mean():.2f} if not")
