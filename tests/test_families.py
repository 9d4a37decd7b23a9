"""One contract for every architecture: unswap's answers are those of transformers' own pipeline."""

import numpy as np
import pytest
import torch
from conftest import SMALL_HELPERS
from families import FAMILIES, tiny
from transformers import pipeline

import unswap
from unswap.analysis.features import layer_features
from unswap.analysis.landscape import loss_landscape
from unswap.core.classifier import GradientQuery
from unswap.core.goal import Misclassify
from unswap.models.huggingface import HuggingFaceClassifier

TEXTS = ["Fine.", "The soup was cold.", "The room was warm.", "A longer text, which passes the local window. " * 4]
ODD = [("Is it good?", "It is."), ("No second half", ""), "An end token [SEP] inside.", "A [PAD] inside."]


def plain_logits(network, tokenizer, texts):
    plain = pipeline("text-classification", network, tokenizer=tokenizer, device="cpu")
    inputs = [text if isinstance(text, str) else {"text": text[0], "text_pair": text[1]} for text in texts]
    answers = plain(inputs, function_to_apply="none", top_k=None)
    return np.array([[item["score"] for item in sorted(own, key=lambda item: item["label"])] for own in answers])


def near_the_boundary(network, tokenizer, texts):
    """Shift the last layer so that `texts` fall on both sides, as a random model gives nearly all texts one label."""
    (layer,) = [module for module in network.modules() if getattr(module, "out_features", None) == 2]
    middle = np.diff(plain_logits(network, tokenizer, texts)).mean()
    bias = torch.zeros(2) if layer.bias is None else layer.bias.detach()
    layer.bias = torch.nn.Parameter(bias + torch.tensor([middle, 0], dtype=torch.float32))
    return network


@pytest.mark.parametrize("family", FAMILIES)
def test_batched_logits_are_the_plain_pipelines(family, tokenizer):
    network = tiny(family)
    model = HuggingFaceClassifier(network, tokenizer, precision="fp32")
    for texts in TEXTS, TEXTS + ODD:
        expected = plain_logits(network, tokenizer, texts)
        np.testing.assert_allclose(model.logits(texts), expected, atol=2e-5)
        np.testing.assert_allclose(model.fast_logits(texts), expected, atol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_default_audit_tests_every_text_and_its_wins_are_real(family, tokenizer):
    texts = ["The soup was cold and bland.", "A warm and funny story."]
    network = near_the_boundary(tiny(family), tokenizer, texts)
    rows = list(zip(texts, plain_logits(network, tokenizer, texts).argmax(1).tolist()))
    result = unswap.audit(HuggingFaceClassifier(network, tokenizer, precision="fp32"), rows, **SMALL_HELPERS)
    assert result.clean_accuracy == 1
    # One attack of the suite may find no candidate. Any other reason is a failure, and every text gets a verdict.
    assert {outcome.reason for outcome in result.outcomes if outcome.outcome == "untested"} <= {"nothing to edit"}
    assert {outcome.text for outcome in result.outcomes if outcome.outcome in ("broken", "survived")} == set(texts)
    assert result.wins
    picks = plain_logits(network, tokenizer, [win.adversarial_text for win in result.wins]).argmax(1)
    assert all(f"LABEL_{pick}" != win.label for pick, win in zip(picks, result.wins))


@pytest.mark.parametrize("family", FAMILIES)
def test_gains_are_the_first_order_change_in_margin(family, tokenizer):
    network = tiny(family, scale_embedding=True)
    old, new = tokenizer.convert_tokens_to_ids(["dull", "big"])
    table = network.get_input_embeddings().weight.data
    table[new] = table[old] + 0.005 * table[old].flip(0)
    model = HuggingFaceClassifier(network, tokenizer)
    goal = Misclassify(0, model.decision)
    # Five rows of five tokens would hide a mix-up of the two axes from any check of shapes.
    texts = [f"a dull {noun}" for noun in ("film", "book", "day", "song", "play")]
    gains = model.gradients().gains([GradientQuery(text, goal, (((2, 6), ("big",)),)) for text in texts])
    before = goal.margin(model.logits(texts))
    after = goal.margin(model.logits([text.replace("dull", "big") for text in texts]))
    np.testing.assert_allclose(np.ravel(gains), after - before, atol=0.1 * np.abs(after - before).max())


@pytest.mark.parametrize("family", FAMILIES)
def test_the_analyses_see_inside(family, tokenizer):
    network = tiny(family)
    model = HuggingFaceClassifier(network, tokenizer)
    rows = [(TEXTS[1], 0), (TEXTS[2], 1)]
    (losses,) = loss_landscape(model, rows, size=3).losses.values()
    logits = torch.from_numpy(model.logits(TEXTS[1:3]))
    clean_loss = torch.nn.functional.cross_entropy(logits, torch.tensor([0, 1])).item()
    assert losses[1][1] == pytest.approx(clean_loss, abs=1e-4)
    assert np.ptp(losses) > 1e-3
    together = layer_features(model, TEXTS)
    assert len(together) >= 4
    for layer, alone in zip(together, layer_features(model, TEXTS[:1])):
        torch.testing.assert_close(layer[:1], alone, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_config_that_asks_for_tuples(family, tokenizer):
    expected = HuggingFaceClassifier(tiny(family), tokenizer).logits(TEXTS)
    network = tiny(family, return_dict=False)
    np.testing.assert_allclose(HuggingFaceClassifier(network, tokenizer).logits(TEXTS), expected, atol=1e-5)
    assert network.config.return_dict is False


@pytest.mark.parametrize("family", ["roberta", "camembert", "mpnet", "longformer", "data2vec-text", "nystromformer"])
def test_a_long_text_fills_the_position_table_and_no_more(family, tokenizer):
    model = HuggingFaceClassifier(tiny(family, max_position_embeddings=34, pad_token_id=1), tokenizer)
    assert model.runner.limit == (34 if family == "nystromformer" else 32)
    assert model.logits(["word " * 100]).shape == (1, 2)
