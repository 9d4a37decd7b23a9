"""What `swaps` trains on besides synonyms: padding, disguises, misspellings and a masked language model's proposals."""

import ast
from pathlib import Path
from random import Random
from unittest import mock

import pytest
import torch
from conftest import TINY
from test_training import TOKENIZER, english_candidates, tiny
from transformers import AutoModelForSequenceClassification

import unswap
from unswap.training.edits import proposals
from unswap.training.edits.spellings import disguised, misspellings
from unswap.training.edits.token_candidates import TokenCandidates

TEXTS = ["good film", "great movie", "awful tale", "dull story", "funny picture"]


def rows_of_each_pass(model, method, texts, labels, tokenizer=TOKENIZER):
    """As lists of tokens. The model is taken to beat guessing, so that every pass runs."""
    batch = dict(tokenizer(texts, padding=True, return_tensors="pt"), labels=torch.as_tensor(labels))
    training = unswap.Training(model, method, tokenizer=tokenizer)
    seen = []

    def note(_, __, inputs):
        rows = [ids[mask > 0][1:-1] for ids, mask in zip(inputs["input_ids"], inputs["attention_mask"])]
        seen.append([tokenizer.convert_ids_to_tokens(row) for row in rows])

    torch.manual_seed(0)
    with (
        model.register_forward_pre_hook(note, with_kwargs=True),
        mock.patch("unswap.training.methods.swaps.gain_over_guessing", return_value=1),
    ):
        training.backward(batch)
    return seen


def with_labels(*names):
    model = tiny()
    model.config.id2label = dict(enumerate(names))
    model.num_labels = len(names)
    model.classifier = torch.nn.Linear(model.config.hidden_size, len(names))
    return model


def padding_of(model, labels, **settings):
    """For each of TEXTS, the tokens that the last pass has besides the text's own."""
    *_, padded = rows_of_each_pass(model, unswap.Swaps(disguises=0, **settings), TEXTS, labels)
    assert all(text in " ".join(row) for text, row in zip(TEXTS, padded))
    return [set(row) - set(text.split()) for text, row in zip(TEXTS, padded)]


@pytest.mark.parametrize("name, guard", [("spam", None), ("advert", "advert")])
def test_a_guard_pads_every_class_and_only_with_text_that_keeps_the_label(name, guard):
    added = padding_of(with_labels("work", "home", name), [0, 0, 1, 1, 2], guard=guard)
    assert added[:4] == [{"great", "movie"}, {"good", "film"}, {"dull", "story"}, {"awful", "tale"}]
    assert added[4] and added[4] <= set(" ".join(TEXTS[:4]).split())


def test_a_multi_label_model_is_padded_with_rows_that_have_no_label():
    model = with_labels("dull", "loud")
    model.config.problem_type = "multi_label_classification"
    added = padding_of(model, [[0.0, 0], [0, 0], [1, 0], [0, 1], [1, 1]], padding=1)
    assert all(own and own <= {"good", "film", "great", "movie"} for own in added)


@pytest.mark.parametrize("labels, guard", [(("negative", "positive"), None), (("ham", "spam"), "none")])
def test_any_other_model_is_padded_with_stop_words_that_negate_nothing(labels, guard):
    added = padding_of(with_labels(*labels), [1, 1, 0, 0, 1], padding=1, guard=guard)
    assert all(own and own <= {"[UNK]", "a", "##s", "the"} for own in added)


def test_a_dominant_class_is_padded_and_disguised_as_often_as_the_others():
    with mock.patch("unswap.training.methods.swaps._rows_to_attack", return_value=[False] * len(TEXTS)):
        method = unswap.Swaps(padding=1, disguises=1)
        clean, *_, last_swapped, padded, in_disguise = rows_of_each_pass(tiny(), method, TEXTS, [0] * len(TEXTS))
    assert last_swapped == clean
    assert all(old != new for rows in (padded, in_disguise) for old, new in zip(clean, rows))


@pytest.mark.parametrize(
    "settings, message",
    [({"guard": "junk"}, "no label 'junk'"), ({"padding": 2}, "'padding'"), ({"masked_lm": "./none"}, "no model")],
)
def test_a_bad_setting_is_refused_before_the_first_step(settings, message):
    with pytest.raises(unswap.InputError, match=message):
        unswap.Training(tiny(), unswap.Swaps(**settings))


@pytest.mark.parametrize("text", ["", " ", "a", "\U0001f642", "two words"])
def test_any_text_can_be_disguised(text):
    for seed in range(30):
        assert bool(disguised(text, Random(seed)).strip()) == bool(text.strip())


def test_a_character_search_has_typos_and_disguises():
    found = misspellings("lottery", Random(0), "abc")
    assert {len(word) for word in found if word.isascii() and word.isalpha()} >= {6, 7, 8}
    assert any(not word.isascii() for word in found)


def test_training_borrows_nothing_from_the_attacker():
    for path in Path(unswap.__file__).with_name("training").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert not node.module.endswith((".look_alikes", ".misspellings", ".whole_text")), path
                assert not {"homoglyphs", "invisible"} & {alias.name for alias in node.names}, path
            assert getattr(node, "attr", None) != "passages", path


def test_only_a_checkpoint_with_the_head_is_its_own_masked_lm(victim):
    fine_tuned = AutoModelForSequenceClassification.from_pretrained(victim)
    assert proposals.open_masked_lm("own", fine_tuned) is None
    assert proposals.open_masked_lm(TINY, fine_tuned) is not None


def test_the_masked_lms_proposals_are_trained_on(tokenizer):
    model = AutoModelForSequenceClassification.from_pretrained(TINY).eval()
    texts = ["He was born in the city.", "She wrote a book about it.", "They lost the game."]
    labels = model(**tokenizer(texts, padding=True, return_tensors="pt")).logits.argmax(1)

    def new_words(masked_lm):
        method = unswap.Swaps(typos=0, padding=0, disguises=0, share=1, masked_lm=masked_lm)
        with (
            mock.patch("unswap.training.methods.swaps._rows_to_attack", return_value=[True] * len(texts)),
            mock.patch.object(TokenCandidates, "synonyms", lambda self, words: [self.related(w, []) for w in words]),
        ):
            clean, *_, swapped = rows_of_each_pass(model, method, texts, labels, tokenizer)
        return [new for rows in zip(clean, swapped) for old, new in zip(*rows) if old != new]

    assert new_words("own")
    assert not new_words(None)


def test_a_proposal_must_be_near_the_word_and_no_antonym():
    options = english_candidates(TOKENIZER).related("good", ["bad", "great", "story", "not"])
    assert [TOKENIZER.decode(options.pick(index)) for index in range(options.size)] == ["great"]
