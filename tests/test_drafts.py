"""Drafts equal full passes wherever arithmetic says that they must, and searches do not trust them further."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import REVIEWS, SMALL_HELPERS, WORDS, keywords
from families import LEAN, tiny
from hypothesis import given
from hypothesis import strategies as st

import unswap
from unswap.attacks.characters import Characters
from unswap.core.classifier import DraftQuery, Drafts
from unswap.core.text import Text
from unswap.language.lexicon import WordTable
from unswap.models import drafts as drafter
from unswap.runtime import kept
from unswap.runtime.drafts import draft_of
from unswap.runtime.linear import QuickLinears
from unswap.runtime.packing import Tokens
from unswap.search.climb import Effort

TEXT = "the film was good and the music in the hall was far too loud for most of us to bear that night"
SWAPS = [(3, "bad"), (3, "dull"), (13, "soft"), (0, "this"), (21, "day")]  # each of one token, as are the old words


def query(value, swaps, **options):
    text = Text.parse(value)
    return DraftQuery(value, tuple((*text.spans[position], word) for position, word in swaps), **options)


def whole_texts(value, swaps):
    return [value, *(Text.parse(value).swap(*swap).input for swap in swaps)]


@pytest.fixture
def exact_drafts(tokenizer, monkeypatch):
    """A tiny model of a family, and its drafts without any rounding."""
    monkeypatch.setattr(kept, "DTYPE", torch.float32)

    def make(family, **changes):
        model = unswap.load(tiny(family, **changes), tokenizer, precision="fp32")
        return model, drafter.drafts_for(model.runner)

    return make


@pytest.mark.parametrize("neighbours", [0, 1])
@pytest.mark.parametrize("family", LEAN)
def test_with_one_layer_a_draft_is_exact(family, neighbours, exact_drafts):
    """There the first token sees only the others' embeddings, which no change elsewhere moves."""
    model, drafts = exact_drafts(family, num_hidden_layers=1)
    expected = model.logits(whole_texts(TEXT, SWAPS))
    assert np.ptp(expected[:, 0]) > 1e-3
    (found,) = drafts.estimates([query(TEXT, SWAPS, neighbours=neighbours)])
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("value", [TEXT, ("the first of a pair", TEXT)])
@pytest.mark.parametrize("family", LEAN)
def test_a_draft_that_covers_its_text_is_exact(family, value, exact_drafts):
    model, drafts = exact_drafts(family)
    (found,) = drafts.estimates([query(value, SWAPS, neighbours=100)])
    np.testing.assert_allclose(found, model.logits(whole_texts(value, SWAPS)), atol=1e-4)


@pytest.mark.parametrize("family", LEAN)
def test_a_draft_of_no_change_is_exact(family, exact_drafts):
    """So every layer's kept keys and values are the right ones."""
    model, drafts = exact_drafts(family, num_hidden_layers=3)
    (found,) = drafts.estimates([query(TEXT, [(3, "good"), (13, "loud")])])
    np.testing.assert_allclose(found, model.logits([TEXT] * 3), atol=1e-4)


def test_a_draft_depends_neither_on_its_batch_mates_nor_on_what_is_kept(exact_drafts, monkeypatch):
    _, drafts = exact_drafts("bert")
    swaps = [(3, f"g{number}od") for number in range(300)] + [(3, "")]
    other = query("a dull film", [(1, "dlul")])
    together, short = drafts.estimates([query(TEXT, swaps), other])

    monkeypatch.setattr(drafter, "kept_bytes", lambda device: 0)
    _, forgetful = exact_drafts("bert")
    alone = [forgetful.estimates([query(TEXT, [swap])])[0][1] for swap in swaps[::30]]
    np.testing.assert_allclose(together[1::30], alone, atol=1e-4)
    np.testing.assert_allclose(short, forgetful.estimates([other])[0], atol=1e-4)


def test_a_missing_space_is_drafted_as_one_word(exact_drafts):
    _, drafts = exact_drafts("bert")
    text = "a very dull film"
    (found,) = drafts.estimates([DraftQuery(text, ((6, 7, ""), (2, 11, "verydull"), (2, 6, "very")))])
    np.testing.assert_array_equal(found[1], found[2])
    assert np.abs(found[1] - found[3]).max() > 1e-4


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 40))), st.integers(0, 400))
def test_what_is_kept_stays_within_its_memory(texts, capacity):
    memory = kept.KeptTexts(capacity)
    for name, size in texts:
        if not memory.get(name):
            memory.put(name, kept.Kept(np.zeros(2), torch.zeros(size, dtype=torch.uint8)))
            assert bool(memory.get(name)) == (size <= capacity)
        found = [memory._texts[name].states.nbytes for name in memory._texts]
        assert sum(found) == memory.size <= capacity


@given(st.integers(6, 500), st.integers(2, 400), st.integers(0, 4))
def test_a_drafts_size_does_not_grow_with_its_text(length, place, pieces):
    place = min(place, length // 2)
    new = [1000 + piece for piece in range(pieces)]
    draft = draft_of(Tokens(range(length)), range(place, place + 1), new, neighbours=1)
    assert draft.tokens.ids == (0, place - 1, *new, place + 1)
    assert draft.replaced == range(place - 1, place + 2)
    assert max(draft.positions) < length


def test_which_models_have_drafts(tokenizer):
    assert unswap.load(tiny("bert"), tokenizer).drafts()
    assert unswap.load(tiny("bert"), tokenizer, precision="fp32").drafts() is None
    assert unswap.load(tiny("bert"), tokenizer, precision="fp32").with_options(labels=["a", "b"]).drafts() is None
    assert unswap.load(tiny("modernbert", classifier_pooling="mean"), tokenizer).drafts() is None
    assert unswap.load(tiny("electra"), tokenizer).drafts() is None


def test_drafts_tell_the_swaps_that_flip_the_answer(victim):
    swaps = [(4, word) for words in WORDS.values() for word in words]
    drafts = drafter.drafts_for(unswap.load(victim, precision="fp32").runner)
    (found,) = drafts.estimates([query("I found the acting dull and the music loud.", swaps)])
    assert list(found[1:].argmax(1)) == [0] * 6 + [1] * 6


@pytest.mark.parametrize("attack", ["textfooler", "pwws", "characters", "synonyms", "mixed"])
def test_a_drafted_search_wins_for_real_and_whatever_else_is_in_flight(victim, attack):
    model = unswap.load(victim, precision="fp32")
    model.drafts = lambda: drafter.drafts_for(model.runner)
    options = {"attacks": [attack], "threat": "constrained", **SMALL_HELPERS}
    together = unswap.audit(model, REVIEWS[4:9], **options)
    alone = [unswap.audit(model, [row], **options).outcomes[0] for row in REVIEWS[4:9]]
    assert [outcome.outcome for outcome in together.outcomes] == [outcome.outcome for outcome in alone]
    answers = unswap.pipeline(model)([win.adversarial_text for win in together.wins])
    assert answers and all(answer["label"] != win.label for answer, win in zip(answers, together.wins))


def full_passes(estimate):
    """The words that TextFooler scores in full, where later candidates are better and `estimate` drafts them."""
    candidates = [f"{'very' * count}good" for count in range(1, 21)]
    table = WordTable("", {"acme": candidates, "zeta": candidates})
    scored = []

    def logits(texts):
        scored.extend(texts)
        return np.array([[len(text) / 10, 100] for text in texts])

    def estimates(queries):
        return [np.array([[estimate(new), 0] for _, _, new in [(0, 0, ""), *own.edits]]) for own in queries]

    model = unswap.load(lambda texts: [[len(text) / 10, 100] for text in texts])
    model.drafts = lambda: Drafts(logits=logits, estimates=estimates, room=1000)
    attack = replace(unswap.attacks.ATTACKS["textfooler"], constraints=())
    unswap.audit(model, [("acme zeta", 1)], attacks=[attack], threat="stock", lexicon=table)
    return scored, candidates[-1]


def test_the_shortlist_widens_where_drafts_mislead(monkeypatch):
    monkeypatch.setattr("unswap.search.shortlist.MISLEADING", 0.001)
    few, best = full_passes(lambda word: len(word) / 100)
    assert len(few) == 5 and f"{best} {best}" in few
    many, best = full_passes(lambda word: -len(word) / 100)
    assert len(many) == 41 and f"{best} {best}" in many


@pytest.mark.download
@pytest.mark.parametrize("attack", ["textfooler", "pwws", "deepwordbug", "textbugger"])
def test_a_recipe_that_drafts_mislead_still_finds_its_own_win(attack):
    """Any edit closes half of the margin, and only the one that the exact recipe finds last wins."""
    text = "a terrible film"
    options = {"attacks": attack, "threat": "stock", "protect": ["film"], "encoder": SMALL_HELPERS["encoder"]}
    seen = []

    def guard(texts):
        seen.extend(texts)
        return np.array([[0, 2 if given == text else -1 if given == winner else 1] for given in texts])

    def estimates(queries):
        return [np.array([[0, 2]] + [[0, 3 * (new in winner.split())] for _, _, new in own.edits]) for own in queries]

    winner = None
    model = unswap.load(guard, labels=["0", "1"])
    unswap.audit(model, [(text, 1)], **options)
    winner = [given for given in seen if given.startswith("a ") and given != text][-1]
    (exact,) = unswap.audit(model, [(text, 1)], **options).wins
    model.drafts = lambda: Drafts(logits=guard, estimates=estimates, room=1000)
    (drafted,) = unswap.audit(model, [(text, 1)], **options).wins
    assert (drafted.adversarial_text, drafted.queries) == (winner, exact.queries)


@pytest.mark.download
def test_a_defense_that_drafts_cannot_see_is_searched_until_something_gets_through():
    def has_digit(text):
        return any(map(str.isdigit, text))

    class ForgivesAllButDigits(unswap.Defense):
        kind = "forgiving"
        follows_model = True  # so that the search is led by the drafts

        def logits(self, texts, score):
            return score([text if has_digit(text) else "great" for text in texts])

        def describe(self):
            return {"name": self.kind}

    def estimates(queries):
        """Every edit promises a win, and those that get through promise least."""
        return [np.array([[0, 2.5]] + [[3 if has_digit(new) else 9, 0] for _, _, new in own.edits]) for own in queries]

    model = unswap.load(keywords)
    model.drafts = lambda: Drafts(logits=model.fast_logits, estimates=estimates, room=1000)
    attack = Characters(efforts=(Effort(words=1, rounds=3, patience=1),))
    options = {"repair": ForgivesAllButDigits(), "threat": "stock", "encoder": SMALL_HELPERS["encoder"]}
    result = unswap.audit(model, [("great", "positive")], attacks=[attack], **options)
    (win,) = [win for win in result.wins if win.attack == "characters"]
    assert has_digit(win.adversarial_text) and win.queries > 40


@pytest.mark.download
def test_candidates_that_a_defense_lets_through_go_first():
    class Unfont(unswap.Defense):
        kind = "unfont"

        def rewrite(self, texts):
            return [" ".join(word if word.isascii() else "great" for word in text.split()) for text in texts]

        def logits(self, texts, score):
            asked.extend(texts)
            return super().logits(texts, score)

        def describe(self):
            return {"name": self.kind}

    asked = []
    result = unswap.audit(keywords, [("great", "positive")], attacks="characters", repair=Unfont(), threat="stock")
    (direct,) = [win for win in result.wins if win.attack == "characters"]
    assert not result.bare.wins[0].adversarial_text.isascii()  # a font comes first, and the defense undoes it
    assert direct.adversarial_text.isascii()
    assert {text for text in asked if not text.isascii()} == {result.bare.wins[0].adversarial_text}


def test_quick_linears_change_only_rounding_and_leave_gradients_alone():
    torch.manual_seed(0)
    layer = torch.nn.Linear(64, 32)
    inputs = torch.randn(3, 5, 128)[..., ::2]
    with torch.no_grad(), QuickLinears():
        quick = layer(inputs)
        assert layer(inputs[:0]).shape == (0, 5, 32)
    torch.testing.assert_close(quick, layer(inputs))
    with QuickLinears():
        layer(inputs).sum().backward()
    torch.testing.assert_close(layer.weight.grad[0], inputs.sum((0, 1)))
