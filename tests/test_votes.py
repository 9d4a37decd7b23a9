"""Bounded votes: their proofs are right and tight, they keep to the model's decision, and they can be stored."""

import json
from dataclasses import replace
from itertools import combinations, combinations_with_replacement
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unswap
from unswap.core.decision import Argmax, Cutoff, Independent, decide
from unswap.data.examples import Example
from unswap.defenses.defended import behind
from unswap.defenses.proof import UNPROVED
from unswap.defenses.score import Score
from unswap.defenses.vote_table import FULL_VOTE, VoteTable
from unswap.defenses.votes import TABLE, Votes
from unswap.hardening import vote_training
from unswap.hardening import votes as hardening
from unswap.hardening.candidate import Task
from unswap.language.languages import open_language
from unswap.language.lexicon import WordVectors

WORDS = ["aa", "bb", "cc", "dd"]
EVERY_KIND_OF_WORD = [*WORDS, "unlisted"]
MOST = 3  # changed words, in the exhaustive search


def random_votes(rng, answers, **settings):
    """Their numbers are coarse, so that ties are common."""
    table = VoteTable(WORDS, rng.integers(0, 5, (len(WORDS) + 1, answers)) * FULL_VOTE // 2)
    head_starts = rng.integers(-2, 3, answers) * FULL_VOTE // 2
    close = int(rng.choice([1, FULL_VOTE // 2, FULL_VOTE]))
    return Votes(table=table, head_starts=tuple(head_starts.tolist()), close=close, words=1, **settings)


def model_that_says(logits, decision=None, flagging=()):
    def score(texts):
        return np.tile(logits, (len(texts), 1))

    return Score(logits=score, decision=decision or Argmax(), unknown="", flagging=flagging)


def texts_within(words, changes):
    """Every text that so many changes can make, but for the order of its words."""
    counts = range(changes + 1)
    kept = {part for count in counts for part in combinations(sorted(words), max(len(words) - count, 0))}
    added = [part for count in counts for part in combinations_with_replacement(EVERY_KIND_OF_WORD, count)]
    return [" ".join(old + new) for old in kept for new in added]


def possible_answers(votes, texts, decision):
    """Under the models that insist on one label each."""
    found = set()
    for logits in 1e3 * np.eye(votes.table.answers):
        found |= set(decide(decision, votes.logits(texts, model_that_says(logits, decision))).tolist())
    return found


@pytest.mark.parametrize(
    ("answers", "decision"), [(2, Argmax()), (3, Argmax()), (2, Cutoff((1,), 0.99)), (3, Cutoff((0, 2), 0.1))]
)
def test_the_radius_is_the_one_that_an_exhaustive_search_finds(answers, decision):
    rng = np.random.default_rng(0)
    seen = set()
    for _ in range(40):
        votes = random_votes(rng, answers)
        lopsided = rng.dirichlet([0.3] * len(EVERY_KIND_OF_WORD))
        words = rng.choice(EVERY_KIND_OF_WORD, rng.integers(0, 14), p=lopsided).tolist()
        (radius,) = votes.radii([" ".join(words)], MOST)
        if radius != UNPROVED:
            assert len(possible_answers(votes, texts_within(words, radius), decision)) == 1
        if radius < MOST:
            assert len(possible_answers(votes, texts_within(words, radius + 1), decision)) > 1
        seen.add(radius)
    assert seen >= {UNPROVED, 0, 1, 2}


PIECES = st.sampled_from([*WORDS, "AA", "b", " ", "\n", "\u00a0", "\u200b", "\ufdfa", "\u2474", "-", ",", "\ud83d"])
STRINGS = st.lists(PIECES | st.characters(), max_size=6).map("".join)


@given(st.integers(0, 999), st.lists(st.tuples(st.integers(0, 40), st.integers(0, 4), STRINGS), max_size=3))
def test_no_edit_of_any_span_moves_the_lead_further_than_its_count_allows(seed, edits):
    rng = np.random.default_rng(seed)
    votes = random_votes(rng, 3)
    original = edited = " ".join(rng.choice(EVERY_KIND_OF_WORD, 10))
    for start, length, new in edits:
        edited = edited[:start] + new + edited[start + length :]
    changes = votes.words_changed(original, edited)
    for answer in range(3):
        assert votes.worst_leads(edited, answer, 0)[0] >= votes.worst_leads(original, answer, changes)[-1]


@pytest.mark.parametrize(
    ("edited", "changes"),
    [
        ("here comes rain", 0),
        ("rain here comes", 0),
        ("here rain", 1),
        ("here c o m e s rain", 1),
        ("here co\u200bmes rain", 1),
        ("here aa,bb,cc,dd rain", 1),
        ("here co mes rain", 2),
        ("herecomes rain", 2),
        ("here comes rain and more rain", 3),
    ],
)
def test_how_changes_are_counted(edited, changes):
    assert random_votes(np.random.default_rng(0), 2).words_changed("here comes rain", edited) == changes


@pytest.fixture
def votes():
    """aa votes for the first answer, and bb for the second."""
    table = VoteTable(["aa", "bb"], FULL_VOTE * np.array([[0, 0], [1, 0], [0, 1]]))
    return Votes(table=table, head_starts=(0, 0), close=2 * FULL_VOTE, words=1)


def test_a_word_has_one_vote_however_it_is_written(votes):
    written = ["bb", "(BB)", "b\u200bb", "\uff42\uff42", "bb-bb-bb", "x/bb"]
    assert votes.tallies(written).tolist() == [[-FULL_VOTE, 0]] * len(written)


def test_answers_that_beat_each_other_in_a_ring_make_a_close_call():
    table = VoteTable(WORDS[:3], FULL_VOTE * np.array([[0, 0, 0], [2, 1, 0], [0, 2, 1], [1, 0, 2]]))
    votes = Votes(table=table, head_starts=(0, 0, 0), close=1, words=1)
    assert votes.radii(["aa bb cc"], 1) == [UNPROVED]
    assert len(possible_answers(votes, ["aa bb cc"], Argmax())) > 1


def test_the_model_is_asked_only_about_close_calls_and_decides_them(votes):
    asked = []

    def by_label(texts):
        asked.extend(texts)
        return ["yes" for _ in texts]

    defended = unswap.defend(unswap.load(by_label, labels=["no", "yes"]), votes)
    assert defended.logits(["aa aa", "bb bb", "aa", ""]).argmax(-1).tolist() == [0, 1, 1, 1]
    assert set(asked) & {"aa aa", "bb bb", "aa", ""} == {"aa", ""}
    assert defended.logits([]).shape == (0, 2)


def test_a_close_call_goes_by_the_models_cutoff(votes):
    for cutoff, answer in (0.5, 1), (0.9, 0):
        decision = Cutoff((1,), cutoff)
        assert decide(decision, votes.logits(["aa bb"], model_that_says([0, 1], decision))) == [answer]


@pytest.mark.parametrize("wild", [np.nan, np.inf, -np.inf, 1e30, -1e30])
@pytest.mark.parametrize("decision", [Argmax(), Cutoff((1, 2), 0.9), Independent((0.5, 0.2, 0.7))])
def test_a_guard_with_many_labels_has_a_bounded_say_whatever_its_logits(votes, decision, wild):
    score = model_that_says([0, wild, wild], decision, flagging=(1, 2))
    logits = replace(votes, flagging=(1, 2), close=1).logits(["aa", "bb"], score)
    assert (score.lead(logits) > 0).tolist() == [False, True]


def test_such_a_guard_decides_close_calls_and_says_which_label(votes):
    score = model_that_says([0, 3, 9], flagging=(1, 2))
    logits = replace(votes, flagging=(1, 2)).logits(["aa aa", "aa", "bb bb"], score)
    assert logits.argmax(-1).tolist() == [0, 2, 2]


def test_what_votes_refuse(votes):
    with pytest.raises(unswap.InputError, match="sentence pair"):
        votes.logits([("aa", "bb")], model_that_says([0, 1]))
    with pytest.raises(unswap.InputError, match="multi-label"):
        votes.logits(["aa"], model_that_says([0, 1], Independent()))
    with pytest.raises(unswap.InputError, match="for 2 labels"):
        votes.logits(["aa"], model_that_says([0, 1, 2]))
    with pytest.raises(unswap.InputError, match="guard other labels"):
        replace(votes, flagging=(2,)).logits(["aa"], model_that_says([0, 1, 2], flagging=(1,)))
    with pytest.raises(unswap.InputError, match="whole number"):
        VoteTable([], np.array([[0, 0.5]]))


def test_saved_votes_come_back_the_same(votes, tmp_path):
    settings = json.loads(json.dumps(votes.save(tmp_path)))
    loaded = Votes.load(settings, tmp_path)
    assert loaded.tallies(["aa bb bb zz"]).tolist() == [[-FULL_VOTE, 0]]
    assert loaded.describe() == votes.describe()
    swapped = VoteTable(["bb", "aa"], votes.table.leanings)
    others = [replace(votes, table=swapped), replace(votes, close=1), replace(votes, head_starts=(0, 1))]
    assert len({own.describe()["revision"] for own in [votes, *others]}) == 4


def test_damaged_votes_are_refused(votes, tmp_path):
    settings = votes.save(tmp_path)
    for wrong in {"close": 0}, {"close": 0.5}, {"head_starts": [0]}, {"flagging": None}, {"table": "0"}:
        with pytest.raises(unswap.InputError, match="damaged"):
            Votes.load(settings | wrong, tmp_path)
    with pytest.raises(unswap.InputError, match="another release"):
        Votes.load(settings | {"format": 2}, tmp_path)
    whole = (tmp_path / TABLE).read_bytes()
    for damaged in b"", whole[:-1], whole[:-1] + b"c", whole.replace(b"I16", b"F16"), whole.replace(b"words", b"other"):
        (tmp_path / TABLE).write_bytes(damaged)
        with pytest.raises(unswap.InputError, match="damaged"):
            Votes.load(settings, tmp_path)
    (tmp_path / TABLE).unlink()
    with pytest.raises(unswap.InputError, match="Cannot read"):
        Votes.load(settings, tmp_path)


TOPICS = {"sport": ["goal", "match", "team"], "money": ["bank", "price", "loan"], "rain": ["cloud", "wet", "storm"]}
UNSEEN = ["striker", "credit", "drizzle"]  # in no text, but each has the vector of a topic's words


def by_topic(texts):
    return [[3.0 * sum(word in own for word in text.split()) for own in TOPICS.values()] for text in texts]


@pytest.fixture
def task(monkeypatch):
    words = [word for own, unseen in zip(TOPICS.values(), UNSEEN) for word in [*own, unseen]]
    lexicon = WordVectors("small", words, np.eye(3).repeat(4, axis=0))
    monkeypatch.setattr(hardening, "load_lexicon", lambda *_: lexicon)
    monkeypatch.setattr(vote_training, "FEWEST_STEPS", 40)
    rng = Random(0)
    examples = []
    for row in range(120):
        label = list(TOPICS)[row % 3]
        text = " ".join(rng.choices(TOPICS[label], k=8) + rng.choices(["the", "and", "team", "wet"], k=3))
        examples.append(Example(row, text, label, label_index=row % 3))
    model = unswap.load(by_topic, labels=list(TOPICS), output="logits")
    return Task(model, (), examples[:90], examples[90:], open_language("en"), 0.01, 0, lambda message: None)


def test_fitted_votes_are_right_proved_repeatable_and_know_unseen_words(task):
    (votes,) = hardening.vote_candidates(task, 2)[0].defenses
    texts = [example.text for example in task.tune]
    assert behind([votes], task.model).logits(texts).argmax(-1).tolist() == [row.label_index for row in task.tune]
    assert np.mean(np.array(votes.radii(texts, 2)) == 2) > 0.8
    assert votes.tallies([f"{word} " * 5 for word in UNSEEN]).argmax(-1).tolist() == [0, 1, 2]
    assert hardening.vote_candidates(task, 2)[0].defenses[0].describe() == votes.describe()


@pytest.mark.parametrize(("labels", "flagging"), [(2, (0,)), (2, (1,)), (3, (1, 2))])
def test_a_trial_foretells_what_a_guards_votes_do(task, labels, flagging):
    def as_guard(examples):
        known = [row for row in examples if row.label_index < labels]
        return [replace(row, label_index=int(row.label_index in flagging)) for row in known]

    names = list(TOPICS)[:labels]
    model = unswap.load(lambda texts: np.array(by_topic(texts))[:, :labels], labels=names, output="logits")
    task = replace(task, model=model, flagging=flagging, fit=as_guard(task.fit), tune=as_guard(task.tune))
    texts = [example.text for example in task.tune]
    should_flag = np.array([example.label_index == 1 for example in task.tune])
    trials = list(hardening.Tuning(task).trials(next(hardening.trained_votes(task, 2))))[::41]
    for trial in trials:
        score = Score.of(behind([trial.votes], model, flagging), flagging)
        flags = score.lead(score(texts)) > 0
        is_proved = flags & (np.array(trial.votes.radii(texts, 2)) == 2)
        assert trial.proved == pytest.approx(is_proved[should_flag].mean())
        assert trial.clean_loss == pytest.approx(max(1 - flags[should_flag].mean(), flags[~should_flag].mean()))
    assert any(trial.proved and not trial.clean_loss for trial in trials)


def test_there_is_a_candidate_even_if_nothing_can_be_proved(task):
    (candidate,) = hardening.vote_candidates(task, 10)
    assert max(candidate.defenses[0].radii([example.text for example in task.tune], 10)) < 10


def test_what_fitting_refuses(task):
    with pytest.raises(unswap.InputError, match="rewrites them whole"):
        hardening.vote_candidates(task, 11)
    with pytest.raises(unswap.InputError, match="pairs"):
        hardening.vote_candidates(replace(task, fit=[replace(row, text=("a", row.text)) for row in task.fit]), 1)
