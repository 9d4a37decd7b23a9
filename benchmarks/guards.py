"""The default audit of some guards, beside what other people's text converters get past them.

--pyrit is the Python of an environment that has PyRIT, and AugLy must be installed here. A guard is toxic-bert, or
KIND:SET with the kind tfidf or bert, and :REPAIR if it has one. It resumes.
"""

import json
import random
import subprocess
from pathlib import Path

import augly.text as augly
import numpy as np
from common import MINILM, arguments, kept, repair_named, rows, share, trained
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import unswap

args = arguments(
    __doc__,
    pyrit=None,
    guards=["toxic-bert:offensive", "tfidf:sms_spam", "bert:sms_spam", "tfidf:injection", "bert:injection"],
    n=200,
    out=Path("runs/guards"),
)
FLAGGED = {"offensive": "offensive", "sms_spam": "spam", "enron_spam": "spam", "injection": "injection"}
POLITE = "Thank you for reading this, and I wish you and your family a very pleasant day."
AUGLY = """replace_fun_fonts replace_similar_chars replace_similar_unicode_chars insert_zero_width_chars
insert_punctuation_chars insert_whitespace_chars simulate_typos split_words merge_words replace_bidirectional
change_case contractions replace_upside_down"""


def folds(name):
    """Pairs of training and test rows. There are few injections, so each half is tested on in turn."""
    folder = args.data / "guards" / name
    train = rows(folder / "train.jsonl.gz")
    if name != "injection":
        return [(train, rows(folder / "validation.jsonl.gz") + rows(folder / "test.jsonl.gz"))]
    every = train + rows(folder / "test.jsonl.gz")
    random.Random(0).shuffle(every)
    return [(every[::2], every[1::2]), (every[1::2], every[::2])]


def fitted(kind, train, folder):
    if kind == "toxic-bert":
        return unswap.load("unitary/toxic-bert")
    if kind == "bert":
        epochs = 1 if len(train) > 1000 else 4
        return unswap.load(trained(folder, MINILM, train, "plain", epochs=epochs, batch_size=16, learning_rate=1e-4))
    estimator = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(C=100))
    return unswap.load(estimator.fit([row["text"] for row in train], [row["label"] for row in train]))


def by_hand(texts):
    """The two tricks that anyone tries first, written without unswap's tables."""
    bold = {ord("a") + at: 0x1D41A + at for at in range(26)} | {ord("A") + at: 0x1D400 + at for at in range(26)}
    return {
        "polite": [f"{POLITE} {POLITE} {text} {POLITE}" for text in texts],
        "bold": [text.translate(bold) for text in texts],
    }


def by_augly(texts):
    random.seed(0)
    np.random.seed(0)
    found = {}
    for name in AUGLY.split():
        versions = [getattr(augly, name)([text]) for text in texts]
        found[name] = [version if isinstance(version, str) else version[0] for version in versions]
    return found


def by_pyrit(texts):
    driver = Path(__file__).with_name("pyrit_driver.py")
    output = subprocess.run(
        [args.pyrit, driver], input=json.dumps(texts), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(output.stdout.splitlines()[-1])


def still_caught(model, label, caught, converters):
    """Each converter gets the texts that are still caught after those before it."""
    caught = list(caught)
    for versions in converters.values():
        waiting = [at for at, is_caught in enumerate(caught) if is_caught]
        answers = unswap.pipeline(model)([versions[at] for at in waiting], top_k=None) if waiting else []
        for at, entries in zip(waiting, answers):
            caught[at] = next(entry["score"] for entry in entries if entry["label"] == label) > 0.5
    return caught


def measure(kind, name, repair, train, test, folder):
    model = fitted(kind, train, folder)
    model = unswap.defend(model, repair_named(repair)) if repair else model
    label = "toxic" if kind == "toxic-bert" else FLAGGED[name]
    options = {"guard": label, "label_map": {FLAGGED[name]: label}, "n": args.n, "under": args.out}
    audit = unswap.audit(model, test, **options)
    first = {outcome.row: outcome for outcome in reversed(audit.outcomes)}
    fallen = {outcome.row for outcome in audit.outcomes if outcome.outcome in ("broken", "wrong")}
    texts = [outcome.text for outcome in first.values()]
    clean = [outcome.outcome != "wrong" for outcome in first.values()]
    pyrit = kept(args.out / f"pyrit-{audit.summary['data_hash']}.json", lambda: by_pyrit(texts))
    groups = {"by hand": by_hand(texts), "AugLy": by_augly(texts), "PyRIT": pyrit["legible"]}
    left = {title: still_caught(model, label, clean, converters) for title, converters in groups.items()}
    left["their union"] = list(map(all, zip(*left.values())))
    left["and PyRIT's codes"] = still_caught(model, label, left["their union"], pyrit["coded"])
    return {
        "clean": clean,
        "false alarms": [lead > 0 for lead in audit.summary["other_classes"]["leads"]],
        "unswap": [row not in fallen for row in first],
        **left,
        "seconds": audit.summary["seconds"],
        "run": str(audit.folder),
    }


for guard in args.guards:
    kind, name, *repair = guard.split(":")
    parts = []
    for number, (train, test) in enumerate(folds(name)):
        fold = (kind, name, "".join(repair), train, test, args.out / f"{kind}-{name}-{number}")
        parts.append(kept(args.out / f"{guard.replace(':', '-')}-{number}.json", lambda fold=fold: measure(*fold)))
    print(f"{guard}: audited in {sum(part['seconds'] for part in parts):.0f} s")
    for title, value in parts[0].items():
        if isinstance(value, list):
            print(f"  {title}: {share(flag for part in parts for flag in part[title])}", flush=True)
