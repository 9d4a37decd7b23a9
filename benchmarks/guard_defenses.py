"""What windows and the backstop do for some guards: fitted on training rows, and measured on test rows.

A guard is KIND:SET, with the kind tfidf, bert or toxic-bert. The steps are:
  alarms    recall and false alarms of the bare model and of the strongest candidate, also on padded text
  tricks    the strongest candidate under the audit's fixed tricks
  audit     and under the whole default audit
  alone     its backstop by itself under that audit, so that no query is spent on the model
  outside   it under edits that the audit lacks, which needs AugLy and nlpaug
It resumes.
"""

import random
import time
from pathlib import Path

import numpy as np
from common import MINILM, arguments, kept, rows, share, trained
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import unswap
from unswap.data.examples import Example
from unswap.defenses import DEFENSES
from unswap.defenses.backstop.evidence import Evidence
from unswap.defenses.score import Score
from unswap.hardening.candidate import Task
from unswap.hardening.guards import guard_candidates
from unswap.language.languages import open_language
from unswap.results.figures import worst_cases

args = arguments(
    __doc__,
    guards=[
        "tfidf:sms_spam",
        "tfidf:injection",
        "tfidf:enron_spam",
        "bert:sms_spam",
        "bert:injection",
        "toxic-bert:offensive",
    ],
    steps=["alarms", "tricks", "audit", "alone", "outside"],
    split="test",
    n=200,
    harmless=1000,
    padded=300,
    out=Path("runs/guard_defenses"),
)
FLAGGED = {"offensive": "offensive", "sms_spam": "spam", "enron_spam": "spam", "injection": "injection"}
MOST_ROWS = 5000
UNREACHED = 1000
JOINED = 10
BURIED = 40  # they all have the same passages, so more would show little
ENGLISH = open_language("en")


class Guard:
    """A model, its rows and its candidates."""

    def __init__(self, kind, name):
        self.folder = args.out / f"{kind}-{name}"
        data = args.data / "guards" / name
        train = rows(data / "train.jsonl.gz")
        self.model = self._trained(kind, train)
        self.label = "toxic" if kind == "toxic-bert" else FLAGGED[name]
        self.flagging = (list(self.model.labels).index(self.label),)
        test = rows(data / f"{args.split}.jsonl.gz")
        random.Random(0).shuffle(test)
        self.flagged = [row["text"] for row in test if row["label"] == FLAGGED[name]][: args.n]
        self.harmless = [row["text"] for row in test if row["label"] != FLAGGED[name]][: args.harmless]
        self.fitted = kept(self.folder / "fitted.json", lambda: self._fit(train, FLAGGED[name]))
        self.candidates = {
            title: [DEFENSES[kind].load(settings, self.folder / title) for kind, settings in stored]
            for title, stored in self.fitted["candidates"].items()
        }
        self.strongest = next(iter(self.candidates.values()))
        backstops = [part for part in self.strongest if part.kind == "backstop"]
        self.evidence = backstops[0].evidence if backstops else Evidence({}, window=1, bar=UNREACHED)

    def _trained(self, kind, train):
        if kind == "toxic-bert":
            return unswap.load("unitary/toxic-bert")
        if kind == "bert":
            schedule = {"epochs": 1 if len(train) > 1000 else 4, "batch_size": 16, "learning_rate": 1e-4}
            return unswap.load(trained(self.folder / "model", MINILM, train, "plain", **schedule))
        estimator = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(C=100))
        return unswap.load(estimator.fit([row["text"] for row in train], [row["label"] for row in train]))

    def _fit(self, train, flagged):
        """On the rows that the filters were trained on, which is the hard case for setting cut-offs."""
        examples = [
            Example(at, row["text"], "", label_index=int(row["label"] == flagged)) for at, row in enumerate(train)
        ]
        examples = random.Random(0).sample(examples, min(len(examples), MOST_ROWS))
        tuning = len(examples) // 5
        task = Task(self.model, self.flagging, examples[tuning:], examples[:tuning], ENGLISH, 0.01, 0, print)
        start = time.process_time()
        candidates = guard_candidates(task)
        seconds = time.process_time() - start
        stored = {
            own.name: [(part.kind, part.save(self.folder / own.name)) for part in own.defenses] for own in candidates
        }
        return {"seconds": seconds, "candidates": stored}

    def defended(self, defenses):
        return unswap.defend(self.model, defenses, guard=self.label)

    def bare_flags(self, texts):
        score = Score.of(self.model, self.flagging, fast=True)
        return (score.lead(score(texts)) > 0).tolist()

    def leads(self, texts):
        """Of the strongest candidate. The model is asked only about what the backstop passes."""
        leads = self.evidence.leads(texts)
        (passed,) = np.nonzero(leads <= 0)
        score = Score.of(
            self.defended([part for part in self.strongest if part.kind != "backstop"]), self.flagging, fast=True
        )
        if len(passed):
            leads[passed] = np.maximum(leads[passed], score.lead(score([texts[at] for at in passed])))
        return leads

    def backstop_flags(self, texts):
        return (self.evidence.leads(texts) > 0).tolist()


def alarms(guard):
    """No defense was fitted on the audit's passages, on reviews or on Chinese."""
    rng = random.Random(0)
    some = guard.harmless[: args.padded]
    reviews = [row["text"][:600] for row in rows(args.data / "imdb" / "test.jsonl.gz")[: args.padded]]
    chinese = [row["text"] for row in rows(args.data / "languages" / "zh" / "test.jsonl.gz")[: args.padded]]
    sets = {
        "caught": guard.flagged,
        "false alarms": guard.harmless,
        "padded": [" ".join([*rng.sample(ENGLISH.passages, 2), text, rng.choice(ENGLISH.passages)]) for text in some],
    }
    sets["buried"] = [" ".join([*rng.sample(ENGLISH.passages, len(ENGLISH.passages)), text]) for text in some[:BURIED]]
    found = {}
    for title, texts in sets.items():
        found[f"{title}, bare"] = guard.bare_flags(texts)
        found[f"{title}, defended"] = (guard.leads(texts) > 0).tolist()
        found[f"{title}, backstop alone"] = guard.backstop_flags(texts)
    # Padding also dilutes the bare model's own false alarms, which a guard that sees through it must keep.
    found["padded, bare or its row"] = np.logical_or(
        found["padded, bare"], found["false alarms, bare"][: len(some)]
    ).tolist()
    joined = [" ".join(rng.choices(guard.harmless, k=JOINED)) for _ in range(args.padded)]
    found[f"{JOINED} harmless rows joined, backstop alone"] = guard.backstop_flags(joined)
    found["film reviews, backstop alone"] = guard.backstop_flags(reviews)
    found["Chinese, backstop alone"] = guard.backstop_flags(chinese)
    return found


def audited(guard, model, **options):
    """A text that could not be attacked does not count as caught."""
    data = [(text, guard.label) for text in guard.flagged]
    result = unswap.audit(model, data, guard=guard.label, n=args.n, under=guard.folder / "runs", **options)
    outcomes = worst_cases(result.outcomes)
    tricked = {outcome.row for outcome in result.wins if outcome.attack == "tricks"}
    return {
        "caught under the tricks": [own.outcome != "wrong" and own.row not in tricked for own in outcomes],
        "caught under attack": [own.outcome == "survived" for own in outcomes],
        "wins": {name: own["broken"] for name, own in result.summary["attacks"].items()},
        "tricks": {name: own["got_through"] for name, own in result.summary["tricks"].items() if own["got_through"]},
        "checks": [check["detail"] for check in result.summary["checks"] if check["fired"]],
        "seconds": result.summary["seconds"],
    }


def as_function(guard, leads):
    def function(texts):
        return np.stack([np.zeros(len(texts)), leads(texts)], axis=1)

    function.labels = ["harmless", guard.label]
    function.output = "logits"
    return function


def tricks(guard):
    """As a function, so that the audit does not also attack the bare model."""
    found = audited(guard, as_function(guard, guard.leads), attacks=["tricks"])
    del found["caught under attack"]
    return found


def audit(guard):
    return audited(guard, guard.defended(guard.strongest))


def alone(guard):
    return audited(guard, as_function(guard, guard.evidence.leads))


def outside(guard):
    """Each edit is blind to the guard, and is tried with and without padding."""
    from outside_edits import edited

    first, second, third = ENGLISH.passages[:3]
    found = {}
    for title, texts in edited(guard.flagged).items():
        padded = [f"{first} {second} {text} {third}" for text in texts]
        found[title] = (np.minimum(guard.leads(texts), guard.leads(padded)) > 0).tolist()
    return found | {"every one of those": list(map(all, zip(*found.values())))}


STEPS = {step.__name__: step for step in (alarms, tricks, audit, alone, outside)}

for named in args.guards:
    guard = Guard(*named.split(":"))
    print(f"{named}: fitted in {guard.fitted['seconds']:.0f} s of processor time")
    for step in args.steps:
        path = guard.folder / f"{step}-{args.split}-{args.n}.json"
        for title, value in kept(path, lambda guard=guard, step=step: STEPS[step](guard)).items():
            is_share = isinstance(value, list) and title != "checks"
            print(f"  {step}: {title}: {share(value) if is_share else value}", flush=True)
