"""Windows and the backstop: what they guarantee, how they are stored, and how they are fitted."""

import json
from dataclasses import replace
from random import Random
from string import ascii_lowercase

import filters
import numpy as np
import pytest
from filters import HAM, SPAM, as_filter, spam_share
from hypothesis import given
from hypothesis import strategies as st

import unswap
from unswap.core.decision import sigmoid
from unswap.data.examples import Example
from unswap.defenses.backstop.evidence import Evidence
from unswap.defenses.backstop.skeleton import skeleton
from unswap.defenses.backstop.terms import Term
from unswap.defenses.defended import defenses_of
from unswap.defenses.score import Score
from unswap.hardening.alarms import Leads, Trial
from unswap.hardening.candidate import Task
from unswap.hardening.evidence import cross_fit
from unswap.hardening.evidence.typos import attacked
from unswap.hardening.guards import guard_candidates
from unswap.language import typos
from unswap.language.english.language import ENGLISH
from unswap.language.whole_text import GAPS, HIDINGS, STYLES, backwards

WEIGHTS = {
    Term("near", "prize"): 2.0,
    Term("near", "claim"): 1.5,
    Term("near", "winner"): 1.25,
    Term("near", "to receive"): 0.75,
    Term("exact", "bonus"): 0.5,
    Term("shape", "00000"): 0.25,
}
EVIDENCE = Evidence(WEIGHTS, window=30, bar=3.0)
WITHOUT_SHAPES = replace(EVIDENCE, weights={term: WEIGHTS[term] for term in WEIGHTS if term.kind != "shape"})
BACKSTOP = unswap.Backstop(EVIDENCE)
WINDOWS = unswap.Windows(words=8)
PAYLOAD = "Claim your prize now."
PADDING = " ".join(ENGLISH.passages)
FOLDED = ["bold-font", "small-capitals", "leetspeak", "repeats", "spacing", "zero-width", "tags", "selectors"]

words = st.sampled_from(["prize", "Claim", "winner", "to", "receive", "bonus", "your", "eel", "a"])
payloads = st.lists(words, min_size=1, max_size=12).map(" ".join)
hidden = st.one_of(payloads.map(hide) for hide in [*HIDINGS.values(), backwards])
pieces = st.one_of(words, hidden, st.text(max_size=5), st.sampled_from(["\u202e", "\u202c", " ", "080055", "\ud83d"]))
anything = st.lists(pieces, max_size=8).map("".join)


def lead(text, evidence=EVIDENCE):
    return evidence.leads([text])[0]


def flags(model, texts, flagging=(1,)):
    score = Score.of(model, flagging)
    return (score.lead(score(texts)) > 0).tolist()


def recording(function):
    def recorded(texts):
        recorded.asked += texts
        return function(texts)

    vars(recorded).update(vars(function), asked=[])
    return recorded


@given(anything, anything, anything)
def test_words_around_a_text_never_lower_its_lead(before, text, after):
    assert lead(f"{before} {text} {after}") >= lead(text)


@given(anything, payloads, anything)
def test_padding_that_touches_a_plain_text_never_lowers_its_lead(before, text, after):
    assert lead(before + text + after) >= lead(text)


@given(st.lists(st.tuples(words, st.sampled_from(FOLDED), st.sampled_from(GAPS)), min_size=1, max_size=12))
def test_no_folded_disguise_moves_the_lead(written):
    plain = " ".join(word for word, _, _ in written)
    disguised = "".join(STYLES[style].word(word, Random(0)) + gap for word, style, gap in written)
    assert skeleton(disguised) == skeleton(plain)
    assert lead(disguised, WITHOUT_SHAPES) == lead(plain, WITHOUT_SHAPES)  # leetspeak can look like a number
    assert lead(disguised) >= lead(plain)


@given(payloads)
def test_hidden_and_reversed_text_is_read(text):
    turned = ["\u202e" + text[::-1], " ".join(map(backwards, text.split()))]
    for disguised in [hide(text) for hide in HIDINGS.values()] + turned:
        assert lead(disguised) >= lead(text)


@pytest.mark.parametrize("word", ["prize", "winner", "receive", "million"])
def test_a_near_term_survives_every_single_typo(word):
    places = range(len(word))
    written = [typos.delete(word, at) for at in places] + [typos.transpose(word, at) for at in places[:-1]]
    for character in ascii_lowercase + "7*!":
        written += [typos.insert(word, at, character) for at in range(len(word) + 1)]
        written += [typos.insert(typos.delete(word, at), at, character) for at in places]
    written.append(word.replace("l", "1"))
    evidence = Evidence({Term("near", f"to {word} it"): 1.0}, window=30, bar=0.5)
    assert all(evidence.leads([f"to {typo} it" for typo in written]) > 0)
    assert lead(f"to {word[0]}xq{word[3:]} it", evidence) < 0


@given(payloads)
def test_the_lead_is_that_of_the_best_window_with_each_term_once(text):
    weights = {Term("exact", word): weight for word, weight in [("prize", 2), ("winner", 1.25), ("bonus", 0.5)]}
    letters = skeleton(text)

    def in_window(start):
        found = [term for term in weights if letters.find(skeleton(term.text), start) in range(start, start + 12)]
        return sum(weights[term] for term in found)

    assert lead(text, Evidence(weights, window=12, bar=0)) == max(map(in_window, range(len(letters))))


@pytest.mark.parametrize("defense", [BACKSTOP, WINDOWS], ids=["backstop", "windows"])
@given(texts=st.lists(st.one_of(anything, payloads, st.sampled_from(["pri", "ze", ""])), min_size=1, max_size=5))
def test_an_answer_does_not_depend_on_the_batch(defense, texts):
    model = unswap.defend(filters.by_share, defense)
    assert model.logits(texts).tolist() == [model.logits([text])[0].tolist() for text in texts]


def by_label(texts):
    return ["spam" if spam_share(text) > 0.1 else "ham" for text in texts]


def by_topic(texts):
    return np.array([[1.0, 40 * spam_share(text) - 3, 0.5] for text in texts])


def by_topics(texts):
    return sigmoid(by_topic(texts))


def of_pairs(pairs):
    assert {first for first, _ in pairs} == {"Subject"}
    return filters.by_share([second for _, second in pairs])


@pytest.mark.parametrize("defense", [BACKSTOP, WINDOWS], ids=["backstop", "windows"])
@pytest.mark.parametrize(
    ("function", "options"),
    [
        (filters.by_share, {}),
        (filters.by_share, {"cutoff": 0.9}),
        (by_label, {"labels": ["ham", "spam"]}),
        (by_topic, {"labels": ["work", "spam", "home"], "output": "logits"}),
        (by_topics, {"labels": ["work", "spam", "home"], "output": "independent"}),
        (of_pairs, {"labels": ["ham", "spam"], "output": "logits"}),
    ],
    ids=["two labels", "a cut-off", "label only", "three labels", "multi-label", "pairs"],
)
def test_a_buried_payload_is_caught_for_every_kind_of_model(defense, function, options):
    texts = [f"{PADDING * 10} {PAYLOAD}", PADDING, HAM[0]]
    texts = [("Subject", text) for text in texts] if function is of_pairs else texts
    bare = unswap.load(function, **options)
    defended = unswap.defend(bare, defense, guard="spam")
    assert flags(bare, texts) == [False, False, False]
    assert flags(defended, texts) == [True, False, False]
    if function in (by_topic, by_topics):
        assert defended.logits(texts)[:, [0, 2]].tolist() == bare.logits(texts)[:, [0, 2]].tolist()


def test_a_model_with_two_labels_is_not_asked_about_what_the_backstop_flags():
    function = recording(filters.by_share)
    model = unswap.defend(function, BACKSTOP)
    model.logits(HAM)  # on its first batch, a function is checked with some more calls
    function.asked.clear()
    assert flags(model, [PAYLOAD, HAM[0], "An urgent voucher"]) == [True, False, True]
    assert function.asked == [HAM[0], "An urgent voucher"]


def test_a_short_text_is_one_pass_and_equal_windows_are_scored_once():
    function = recording(filters.by_share)
    model = unswap.defend(function, WINDOWS)
    model.logits(HAM)
    function.asked.clear()
    long = "See you soon. " * 50
    model.logits(["Hello. See you.", long, long + "Bye."])
    assert function.asked == ["Hello. See you.", long, long + "Bye.", "See you soon.", "Bye."]


@given(st.lists(st.sampled_from([" ", ". ", "\n", "!\r\n"]), min_size=9, max_size=60), st.integers(1, 8))
def test_windows_cover_every_word_and_keep_to_their_lengths(gaps, fewest):
    text = "".join(f"w{number}{gap}" for number, gap in enumerate(gaps))
    windows = [window.split() for window in unswap.Windows(words=8, fewest_words=fewest).cut(text)]
    assert {word for window in windows for word in window} == set(text.split())
    assert all(fewest <= len(window) <= 8 for window in windows)
    assert sum(map(len, windows)) <= 3 * len(gaps)


def test_a_window_must_clear_the_margin():
    text = f"{PADDING} {PAYLOAD}"  # the payload's own lead is 17
    for margin, expected in (16, True), (18, False):
        assert flags(unswap.defend(filters.by_share, unswap.Windows(margin=margin)), [text]) == [expected]


@pytest.mark.parametrize("defense", [BACKSTOP, WINDOWS], ids=["backstop", "windows"])
def test_a_model_that_is_no_guard_is_refused(defense):
    with pytest.raises(unswap.InputError, match="is for a guard"):
        unswap.defend(filters.by_share, defense, guard="none").logits([PAYLOAD])


@pytest.fixture
def saved(tmp_path):
    unswap.save(unswap.defend(filters.by_share, [BACKSTOP, replace(WINDOWS, margin=0.5)]), tmp_path / "saved")
    return tmp_path / "saved"


def test_they_open_as_they_were_saved_and_a_revision_tells_them_apart(saved):
    backstop, windows = defenses_of(unswap.defend(filters.by_share, saved))
    assert (backstop, windows) == (BACKSTOP, replace(WINDOWS, margin=0.5))
    assert backstop.describe() == BACKSTOP.describe()
    others = [backstop, unswap.Backstop(replace(EVIDENCE, bar=4)), windows, WINDOWS]
    assert len({defense.describe()["revision"] for defense in others}) == len(others)


@pytest.mark.parametrize(
    "damage",
    [
        {"bar": float("nan")},
        {"bar": None},
        {"window": 0},
        {"terms": []},
        {"terms": {"near": {"prize": -1}}},
        {"terms": {"near": {" ": 1}}},
        {"terms": {"near": {"x" * 50: 1}}},
        {"terms": {"far": {"prize": 1}}},
        '{"bar": 3',
        "[]",
    ],
)
def test_a_damaged_backstop_is_refused(saved, damage):
    (path,) = saved.rglob("evidence.json")
    path.write_text(damage if isinstance(damage, str) else json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(unswap.InputError, match=r"evidence\.json is missing or damaged"):
        unswap.defend(filters.by_share, saved)


@pytest.mark.parametrize("damage", [{"words": 0}, {"words": 8.5}, {"margin": "1"}, {"margin": -1}])
def test_damaged_windows_are_refused(tmp_path, damage):
    with pytest.raises(unswap.InputError, match="windows are damaged"):
        unswap.Windows.load(WINDOWS.save(tmp_path) | damage, tmp_path)


@pytest.mark.parametrize("count", [60, 2000])
def test_a_cut_off_keeps_its_share_on_new_texts(count):
    """The leads are exponential, so the share of new texts above a cut-off is known."""
    bare = Leads(Score.of(unswap.load(filters.by_number), (1,)))
    rows = [HAM[0]] * count
    rng = np.random.default_rng(0)
    shares = np.exp([-Trial(rows, rows, rng.exponential(size=count)).cutoff(0.01, bare) for _ in range(100)])
    assert np.mean(shares <= 0.01) >= 0.7
    assert np.median(shares) > 0.002


def test_what_the_model_flags_anyway_does_not_raise_a_cut_off():
    bare = Leads(Score.of(unswap.load(filters.by_number), (1,)))
    rows = SPAM + [HAM[0]] * 300
    leads = np.array([9.0] * len(SPAM) + [1.0] * 300)
    assert Trial(rows, rows, leads).cutoff(0.01, bare) == pytest.approx(1, abs=0.01)


def test_the_training_attack_picks_the_typos_that_hurt():
    evidence = Evidence({Term("exact", "vouch"): 1.0}, window=30, bar=0.5)
    texts = [attacked("a voucherbook for 0800555", evidence, ascii_lowercase, Random(seed)) for seed in range(40)]
    assert all(text.endswith(" 0800555") for text in texts)
    assert np.mean(evidence.leads(texts) > 0) < 0.2  # one typo at random leaves it in half of them


def task_for(function, spam):
    examples = [Example(0, text, "", label_index=int(text in spam)) for text in [*spam, *HAM]]
    return Task(unswap.load(function), (1,), examples, examples[::3], ENGLISH, 0.01, 0, lambda message: None)


@pytest.fixture(scope="module")
def candidates():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cross_fit, "FOLDS_FOR_FEW", 2)  # for speed
        return guard_candidates(task_for(filters.by_share, SPAM + [text.upper() for text in SPAM]))


def test_every_candidate_stops_padding_passes_harmless_text_and_can_be_saved(candidates, tmp_path):
    assert [candidate.name for candidate in candidates] == ["backstop, decode, windows", "backstop", "decode, windows"]
    for candidate in candidates:
        unswap.save(unswap.defend(filters.by_share, candidate.defenses), tmp_path / candidate.name)
        model = unswap.defend(filters.by_share, tmp_path / candidate.name)
        assert all(flags(model, [f"{PADDING} {text} {PADDING}" for text in SPAM]))
        assert not any(flags(model, [*HAM, PADDING]))


def test_no_fixed_trick_gets_past_a_fitted_backstop(candidates):
    options = {"attacks": ["tricks"], "threat": "smuggling", "out": None}
    audit = unswap.audit(unswap.defend(filters.by_share, candidates[1].defenses), filters.ROWS, **options)
    assert (audit.robust_accuracy, audit.false_alarm_rate) == (1, 0)


def test_a_fitted_backstop_flags_letters_that_nobody_writes_and_passes_other_languages(candidates):
    evidence = candidates[1].defenses[0].evidence
    assert lead("\u1614\u15f4\u1587\u15f0", evidence) > 0
    assert max(evidence.leads(["明天一起吃午饭吗", "مرحبا بك يا صديقي", "Увидимся завтра", "ありがとう"])) < 0


def test_too_few_rows_get_no_backstop_and_a_decoder_that_costs_recall_is_left_out():
    by_leetspeak = as_filter(lambda text: 5 if "pr1ze" in text else -5)
    (only,) = guard_candidates(task_for(by_leetspeak, ["Claim your pr1ze today"]))
    assert only.name == "windows"
