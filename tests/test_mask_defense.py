import numpy as np
import pytest
import torch
from conftest import TINY
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForMaskedLM

import unswap
from unswap.core.text import Text, match_case
from unswap.models.masked_lm import Question, masked_lm

FIGURE_1 = (
    "Keir happy with Irish win | Republic of Ireland governance Daren Kerr said he was delighted with the 3-0 getting "
    "over Cyprus after where countless players ha kicked out of his squad."
)
TEXTS = [
    "The  Flick was unspeakably tedious; we departed before the finish!",
    "Stocks tumbled on Tuesday after the corporation slashed its prognosis, and numerous investors vended. " * 5,
    "zzqx 12 qqzv " * 30 + "was a wonderful flick with marvellous performers and splendid tunes",
]


@pytest.mark.download
def test_the_papers_figure_1():
    def edits(**settings):
        return [(edit.old, edit.new) for edit in unswap.MaskDefense(precision="fp32", **settings)([FIGURE_1])[0].edits]

    assert edits(alpha=-100) == [("governance", "manager"), ("getting", "victory"), ("ha", "were")]
    # The built-in lexicon's gate passes the first of those and blocks the other two.
    lexicon, found = unswap.load_lexicon(), edits()
    gate = lexicon.cosine_moments[0] + 2 * lexicon.cosine_moments[1]
    assert ("governance", "manager") in found and len(found) == 3
    assert lexicon.cosines("getting", ["victory"]) < gate and lexicon.cosines("ha", ["were"]) < gate


@torch.no_grad()
def masked_guesses(source, model, tokenizer):
    """Each word's loss and likeliest tokens, one masked copy at a time."""
    losses = {}
    tops = {}
    for position, (start, end) in enumerate(Text.parse(source).spans):
        before, word, after = (tokenizer.tokenize(part) for part in (source[:start], source[start:end], source[end:]))
        for masks in sorted({1, len(word)}):
            ids = tokenizer.convert_tokens_to_ids(["[CLS]", *before, *["[MASK]"] * masks, *after, "[SEP]"])
            hidden = model.bert(torch.tensor([ids])).last_hidden_state[0, 1 + len(before) :][:masks]
            log_probs = model.cls(hidden).log_softmax(1)
            tops.setdefault(position, tokenizer.convert_ids_to_tokens(log_probs[0].topk(50).indices))
        losses[position] = -log_probs[range(masks), tokenizer.convert_tokens_to_ids(word)].mean()
    return losses, tops


@pytest.fixture(scope="module")
def guesses(tokenizer):
    model = AutoModelForMaskedLM.from_pretrained(TINY)
    return {text: masked_guesses(text, model, tokenizer) for text in TEXTS}


def transcription(source, losses, tops, alpha):
    """Algorithm 1, with nothing skipped."""
    text = Text.parse(source)
    lexicon = unswap.load_lexicon()
    for position in sorted(losses, key=lambda position: -losses[position])[:50]:
        word, (mean, deviation) = text.original(position), lexicon.cosine_moments
        passing = [top for top in tops[position] if lexicon.cosines(word, [top]) >= mean + alpha * deviation]
        if passing and passing[0] != word.lower() and len(text.swaps) < 3:
            text = text.swap(position, match_case(passing[0], word))
    return text.string


@pytest.mark.parametrize("alpha", [2, 6])
def test_it_equals_a_direct_transcription(guesses, alpha):
    found = [result.text for result in unswap.MaskDefense(model=TINY, precision="fp32", alpha=alpha)(TEXTS)]
    assert found == [transcription(text, *guesses[text], alpha) for text in TEXTS] != TEXTS


@pytest.mark.download
@given(
    st.lists(st.one_of(st.text(), st.sampled_from(["\ud83d", *TEXTS[0].split()])), max_size=8),
    st.sampled_from([None, 4]),
)
def test_only_the_edited_words_change(parts, every):
    source = " ".join(parts)
    (result,) = unswap.MaskDefense(model=TINY, every=every)([source])
    assert len(result.edits) <= 3 and Text.parse(source).with_edits(result.edits).string == result.text


@pytest.mark.download
def test_long_texts_are_read_to_the_end_at_linear_cost(monkeypatch):
    model, tokens = masked_lm(TINY, "fp32", None), []
    run = model.runner.run
    monkeypatch.setattr(
        model.runner, "run", lambda rows, fast: tokens.extend(len(r.ids) for r in rows) or run(rows, fast=fast)
    )
    repair, costs = unswap.MaskDefense(model=TINY, every=4, precision="fp32"), []
    for copies in 300, 3000:
        tokens.clear()
        (result,) = repair(["and so it was. " * copies + TEXTS[0]])
        assert max(tokens) <= 512 and max(edit.start for edit in result.edits) > 15 * copies
        costs.append(sum(tokens))
    assert costs[1] < 11 * costs[0]


@pytest.mark.download
def test_special_tokens_in_a_text_are_text():
    model = masked_lm(TINY, "auto", None)
    assert model.tokenizer.mask_token_id not in model.reader.pieces(["a [MASK] b"])[0].ids


@pytest.mark.download
def test_another_family_of_masked_model():
    model = masked_lm("FacebookAI/roberta-base", "fp32", None)
    ((guess,),) = model.ask([Question("The capital of France is Rome.", ((25, 29),), "word")])
    assert model.word(int(guess.tokens[0, 0])) == "Paris" and guess.loss > 2
    assert model.word(model.tokenizer.convert_tokens_to_ids("ing")) is None


def test_a_defended_model_reads_the_repaired_text(victim):
    model, repair = unswap.load(victim, precision="fp32"), unswap.MaskDefense(model=TINY, precision="fp32")
    repaired = [result.text for result in repair(TEXTS)]
    np.testing.assert_allclose(unswap.defend(model, repair).logits(TEXTS), model.logits(repaired), atol=1e-5)
    with pytest.raises(unswap.InputError, match="list of texts"):
        repair("one string")
