"""Bounded votes in front of BERT-base: what they prove, what that costs, and what still breaks them."""

import json
from dataclasses import replace
from pathlib import Path
from random import Random
from time import process_time

import numpy as np
from common import TEST_FILES, TINY, arguments, rows, share, trained

import unswap
from unswap.core.wrapper import Wrapper
from unswap.data.examples import Example
from unswap.defenses.vote_table import FULL_VOTE, voters, votes_for
from unswap.defenses.votes import Votes, contenders
from unswap.files import write_json
from unswap.hardening.candidate import Task
from unswap.hardening.votes import Tuning, trained_votes, vote_candidates
from unswap.language.languages import open_language

# The training file, the rows held out of it, the test rows, and the changed words to train for.
SETS = {
    "ag_news": ("ag_news/train.jsonl.gz", 2000, 2000, 5),
    "yelp": ("yelp/train.jsonl.gz", 500, 1000, 5),
    "sst2": ("sst2/sentences.jsonl.gz", 1000, 872, 1),
}
TUNED_ACCURACY = 0.9  # a point over the 89% aimed at, since the victim was trained on the held-out rows
CURVE = (0.1, 0.5, 1, 2, 3, 5, 10)  # leads under which the victim is asked, in full votes
WORDS = (1, 3, 5, 10)
ATTACKED = 200  # texts
FEW_ROWS = 5000


class Cached(Wrapper):
    """The victim's fast pass, kept in a file."""

    def __init__(self, inner, path):
        super().__init__(inner)
        self.path = path
        self.known = json.loads(path.read_text()) if path.exists() else {}

    def logits(self, texts):
        missing = [text for text in dict.fromkeys(texts) if text not in self.known]
        if missing:
            self.known.update(zip(missing, self.inner.fast_logits(missing).tolist()))
            write_json(self.path, self.known)
        return np.array([self.known[text] for text in texts])


def examples(path):
    found = rows(path)
    Random(0).shuffle(found)
    return [Example(row, own["text"], str(own["label"]), label_index=own["label"]) for row, own in enumerate(found)]


def texts_of(test):
    return [example.text for example in test]


def are_right(model, test):
    return model.logits(texts_of(test)).argmax(-1) == [example.label_index for example in test]


def show(name, votes, victim, test):
    right = are_right(unswap.defend(victim, votes), test)
    radii = np.array(votes.radii(texts_of(test), max(WORDS)))
    is_asked = contenders(votes.tallies(texts_of(test)), votes.close).sum(-1) > 1
    others = ", ".join(f"{words}: {np.mean(right & (radii >= words)):.1%}" for words in WORDS)
    print(
        f"{name}, close {votes.close / FULL_VOTE:g}: clean {share(right)}, victim asked {is_asked.mean():.1%}, "
        f"proved for {votes.words} {share(right & (radii >= votes.words))}; {others}",
        flush=True,
    )


def seconds_of(work):
    start = process_time()
    return work(), process_time() - start


def worst_text(votes, example, *, replaced, added):
    """The words that favour the label most give way to, or are followed by, the word that helps a rival most."""
    table = votes.table
    label = example.label_index
    words = voters(example.text)
    cast = votes_for(label, table.leanings[table.roll.rows(example.text)])
    tried = []
    for rival in set(range(table.answers)) - {label}:
        strongest = table.roll.words[(table.leanings[1:, rival] - table.leanings[1:, label]).argmax()]
        targets = np.argsort(-cast[:, rival], kind="stable")[:replaced]
        edited = [strongest if place in targets else word for place, word in enumerate(words)]
        tried.append(" ".join(edited + [strongest] * added))
    return min(tried, key=lambda text: votes.worst_leads(text, label, 0)[0])


def attack(votes, victim, test):
    """By someone who has the table. The bare victim gets the same texts, which were not chosen against it."""
    defended = unswap.defend(victim, votes)
    was_right = are_right(defended, test)
    radii = np.array(votes.radii(texts_of(test), 100))
    for replaced, added in (5, 0), (0, 10), (0, 20):
        edited = [replace(own, text=worst_text(votes, own, replaced=replaced, added=added)) for own in test]
        holds = was_right & are_right(defended, edited)
        is_proved = was_right & (radii >= replaced + added)
        print(
            f"{replaced} replaced, {added} added: votes {share(holds)}, proved {is_proved.mean():.1%}, "
            f"proved and broken {np.sum(is_proved & ~holds)}, bare victim {share(are_right(victim, edited))}",
            flush=True,
        )


def aim_at_target(task, tables, victim, test, options):
    """The setting that proves most on the held-out rows, among those that reach TUNED_ACCURACY there."""
    tuning = Tuning(task)
    most_loss = are_right(task.model, task.tune).mean() - TUNED_ACCURACY
    trials = [trial for votes in tables for trial in tuning.trials(votes) if trial.clean_loss <= most_loss]
    votes = max(trials, key=lambda trial: trial.proved).votes
    show("chosen, with the victim in fp32", votes, victim, test)
    show("the same on every test row", votes, task.model, examples(options.data / TEST_FILES["ag_news"]))
    _, seconds = seconds_of(lambda: votes.tallies(texts_of(test)))
    print(f"texts a second: table {len(test) / seconds:,.0f}")
    for name, model, texts in ("defended", unswap.defend(victim, votes), test), ("bare", victim, test[:100]):
        _, seconds = seconds_of(lambda model=model, texts=texts: model.logits(texts_of(texts)))
        print(f"texts a second: {name} {len(texts) / seconds:,.0f}")
    write_json(options.out / "votes.json", votes.save(options.out))
    attack(votes, task.model, test[:ATTACKED])


def measure(name, options):
    file, held_out, tested, words = SETS[name]
    victim = unswap.load(str(options.victims / name))
    cached = Cached(victim, options.out / f"{name}.json")
    train = examples(options.data / file)
    test = examples(options.data / TEST_FILES[name])[:tested]
    task = Task(cached, (), train[held_out:], train[:held_out], open_language("en"), 0.01, 0, lambda message: None)
    print(f"\n{name}: victim {share(are_right(cached, test))}, on held-out rows {share(are_right(cached, task.tune))}")
    tables, seconds = seconds_of(lambda: list(trained_votes(task, words)))
    print(f"{len(tables)} tables from {len(task.fit):,} rows in {seconds:.0f} s")
    for number, votes in enumerate(tables, 1):
        for close in CURVE:
            show(f"table {number}", replace(votes, close=round(close * FULL_VOTE)), cached, test)
    if name == "ag_news":
        aim_at_target(task, tables, victim, test, options)
        task = replace(task, fit=task.fit[:FEW_ROWS])
    candidates, seconds = seconds_of(lambda: vote_candidates(task, words))
    print(f"within a point on held-out rows, from {len(task.fit):,} rows in {seconds:.0f} s")
    for candidate in candidates:
        show(candidate.name, candidate.defenses[0], cached, test)


def audit(options):
    """The default audit, of a two-layer BERT behind the votes that `aim_at_target` chose."""
    votes = Votes.load(json.loads((options.out / "votes.json").read_text()), options.out)
    train = examples(options.data / SETS["ag_news"][0])[-FEW_ROWS:]
    labelled = [(example.text, example.label_index) for example in train]
    small = trained(options.out / "small", TINY, labelled, "plain", epochs=2, learning_rate=3e-4)
    test = options.data / TEST_FILES["ag_news"]
    unswap.report(unswap.audit(str(small), test, repair=votes, n=ATTACKED, under=options.out))


if __name__ == "__main__":
    options = arguments(__doc__, victims=None, out=Path("runs/proofs"), parts=[*SETS, "audit"])
    for part in options.parts:
        if part == "audit":
            audit(options)
        else:
            measure(part, options)
