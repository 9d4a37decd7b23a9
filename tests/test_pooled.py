"""Reading a text in several ways for a classifier, and pooling its answers."""

import numpy as np
import pytest
from conftest import REVIEWS, TINY, keywords
from hypothesis import given
from hypothesis import strategies as st

import unswap
from unswap.core import engine
from unswap.language.english.language import ENGLISH
from unswap.repairs.decoding.word_list import word_list
from unswap.repairs.rereading.respelling import Respeller
from unswap.serving.backend import Backend
from unswap.serving.limits import ServerLimits

PIECES = "the was dul terible not 12 goo d n\u043et [MASK] www.exmple.com \u200b é 日本 - ' ( ! 😀 ull so-lid"
MESSY = st.lists(st.sampled_from([*PIECES.split(), " ", " ", " ", "\n"]), max_size=12).map("".join)


@pytest.fixture(scope="module")
def respell():
    return Respeller(word_list(ENGLISH))


@pytest.fixture(scope="module")
def repair(tokenizer):
    return unswap.AutoRepair(model=TINY, precision="fp32")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("a pointEess sequel", "a pointless sequel"),
        ("a well &developed plot", "a well developed plot"),
        ("they want tomakethis film", "they want to make this film"),
        ("a verybornig film", "a very boring film"),
        ("the grea test film", "the greatest film"),
        ("a (ompel1ing tale", "a compelling tale"),
        ("a good-natrued tale", "a good-natured tale"),
        ("they ▓░▒▒╬╳╳◆◇ a crime", "they committed a crime"),  # no table has these
    ],
)
def test_what_is_no_word_is_respelt(respell, written, meant):
    assert respell(written).text == meant


@pytest.mark.parametrize(
    "text",
    [
        "it does n't work , and it 's a 90-minute bore",
        "IBM and Nokia paid $3,000 - see www.exmple.com/terible",
        "A mean-spirited, well-acted film (really).",
        "Der Film war sehr langweilig und viel zu lang",
    ],
)
def test_words_names_numbers_links_and_other_languages_stay(respell, text):
    assert respell(text).text == text


def test_an_unclear_typo_has_runners_up(respell):
    readings = respell("a dul film")
    texts = [readings.text, *(other.text for other in readings.runners_up(8))]
    assert "a dull film" in texts and len(set(texts)) == len(texts) > 2


@given(text=MESSY)
def test_each_doubt_lies_on_its_likeliest_choice(respell, text):
    readings = respell(text)
    end = 0
    for doubt in readings.doubts:
        assert end <= doubt.start and readings.text[doubt.start : doubt.end] == doubt.choices[0].text
        assert sum(choice.chance for choice in doubt.choices) <= 1 + 1e-9
        end = doubt.end


def recording(asked):
    def model(texts):
        asked.extend(texts)
        return 3 * keywords(texts)

    model.labels = keywords.labels
    model.output = "logits"
    return model


def test_a_plain_text_with_a_sure_answer_costs_one_reading(repair):
    asked = []
    defended = unswap.defend(recording(asked), repair)
    defended.logits(["The movie was great."])
    asked.clear()
    assert np.allclose(defended.logits(["The story was great."]), 3 * keywords(["The story was great."]))
    assert asked == ["The story was great."]
    defended.logits(["The story was great and the music dull."])
    assert any(defended.unknown in text for text in asked)


def test_a_runner_up_counts_but_less_than_the_likeliest_reading(repair):
    (readings,) = repair.reader.spellings(["It was dul."])
    runner_up = readings.runners_up(1)[0].text

    def model(texts):
        return [[20, 8 * (text == runner_up)] for text in texts]

    likeliest, pooled = unswap.defend(model, repair).logits([readings.text, "It was dul."])[:, 1]
    assert likeliest == 0 < pooled < 4


def test_a_text_gets_the_same_answer_whatever_comes_with_it(repair):
    texts = [REVIEWS[0][0], "", "What a lovley, dul story", ("A question?", "It was bornig but fnuny.")]
    defended = unswap.defend(lambda texts: keywords([str(text) for text in texts]), repair)
    assert np.allclose(defended.logits(texts), [defended.logits([text])[0] for text in texts], atol=1e-3)


def spam_filter(texts):
    return [[0, 4 * ("prize" in text or "fr33" in text) - 2] for text in texts]


spam_filter.labels = ["ham", "spam"]
spam_filter.output = "logits"


def test_a_guard_flags_a_text_if_it_flags_any_sound_reading(repair):
    texts = ["Claim your pr!ze today", "It is fr33 today", "See you at lunch today"]
    labels = [answer["label"] for answer in unswap.pipeline(unswap.defend(spam_filter, repair))(texts)]
    assert labels == ["spam", "spam", "ham"]
    as_any_model = unswap.pipeline(unswap.defend(spam_filter, repair, guard="none"))(texts)
    assert as_any_model[1]["label"] == "ham"


def test_a_server_pools_for_the_guard_that_it_is_told(repair):
    model = unswap.load(spam_filter, labels=["a", "b"])
    for guard, label in ("b", "b"), (None, "a"):
        predictor = Backend(model, repair, ServerLimits(), guard).predictor
        predictor.warm()
        ((answer,),) = engine.run([predictor.predicting(["It is fr33 today"])])
        assert answer[0]["label"] == label


def test_without_pooling_the_model_reads_the_repaired_text(tokenizer):
    asked = []
    repair = unswap.AutoRepair(model=TINY, pooled=False)
    defended = unswap.defend(recording(asked), repair)
    defended.logits(["Some text."])
    asked.clear()
    defended.logits(["The movie was terrbile and great."])
    assert asked == ["The movie was terrible and great."]


def test_a_saved_model_still_pools(victim, repair, tmp_path):
    defended = unswap.defend(victim, repair)
    unswap.save(defended, tmp_path / "saved")
    opened = unswap.load(tmp_path / "saved")
    texts = ["The movie was ull.", "What a lovley story"]
    assert opened.describe().repair["pooled"]
    assert np.allclose(opened.logits(texts), defended.logits(texts), atol=1e-4)


def test_only_a_defense_that_follows_the_model_lends_it_to_attacks(victim, repair):
    text = "word " * 600
    pooled = unswap.defend(victim, repair)
    assert pooled.drafts() and pooled.gradients() and pooled.visible_span(text)[1] < len(text)
    windowed = unswap.defend(victim, [repair, unswap.Windows()], guard="negative")
    assert not windowed.drafts() and not windowed.gradients() and windowed.visible_span(text) == (0, len(text))
