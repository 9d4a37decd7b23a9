import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, AutoModelForSequenceClassification

import unswap
from unswap.classifier import GradientQuery
from unswap.goal import Misclassify
from unswap.runtime.hardware import pick_precision
from unswap.runtime.heads import ClassLogits, MeanState, TokenLogits
from unswap.runtime.runner import Runner

TEXTS = ["a", "one two three", "four five six", "A longer text, which passes the local window. " * 4, "one two four"]
FAST = ["bert", "distilbert", "roberta", "xlm-roberta", "modernbert"]
HEADS = {AutoModelForSequenceClassification: ClassLogits, AutoModelForMaskedLM: TokenLogits, AutoModel: MeanState}
BEST = pick_precision("auto", torch.device("cpu"))


def tiny(family, kind=AutoModelForSequenceClassification, **extra):
    torch.manual_seed(0)
    shape = {"vocab_size": 30522, "hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
    shape |= {"intermediate_size": 48, "hidden_dim": 48, "embedding_size": 32, "local_attention": 16}
    ids = {"pad_token_id": 0, "bos_token_id": 101, "eos_token_id": 102, "cls_token_id": 101, "sep_token_id": 102}
    return kind.from_config(AutoConfig.for_model(family, initializer_range=0.15, **shape | ids | extra)).eval()


@pytest.mark.parametrize("kind", HEADS)
@pytest.mark.parametrize("family", FAST)
def test_packed_equals_padded(family, kind, tokenizer):
    runner = Runner(tiny(family, kind), tokenizer, HEADS[kind](), "fp32", 128)
    rows = [row._replace(reads=[1, len(row.ids) - 1]) for row in runner.tokenize([*TEXTS, ("first", "second one")])]
    lean, stock = (torch.cat([out for _, out in runner.run(rows, fast=fast)]) for fast in (True, False))
    assert runner.precision == "fp32"
    torch.testing.assert_close(lean, stock, atol=1e-4, rtol=1e-4)


def test_mean_pooled_modernbert(tokenizer):
    model = unswap.load(tiny("modernbert", classifier_pooling="mean"), tokenizer, precision="fp32")
    assert model.runner.precision == "fp32"
    np.testing.assert_allclose(model.fast_logits(TEXTS), model.logits(TEXTS), atol=1e-4)


@pytest.mark.parametrize("precision", [BEST, "bf16"])
def test_low_precision_is_close_and_ignores_batch_mates(victim, precision):
    model = unswap.load(victim, precision=precision)
    together = model.fast_logits(TEXTS)
    assert model.runner.precision == precision
    assert 0 < np.abs(together - model.logits(TEXTS)).max() < 0.15
    np.testing.assert_allclose(np.concatenate([model.fast_logits([text]) for text in TEXTS]), together, atol=0.02)


@pytest.mark.parametrize(("family", "extra"), [("electra", {}), ("deberta-v2", {}), ("gpt2", {"pad_token_id": None})])
def test_other_families_run_on_the_stock_pass(family, extra, tokenizer):
    network = tiny(family, **extra)
    model = unswap.load(network, tokenizer)
    alone = torch.cat([network(**tokenizer(text, return_tensors="pt")).logits for text in TEXTS]).detach()
    assert model.runner.precision == "stock"
    np.testing.assert_allclose(model.fast_logits(TEXTS), alone, atol=1e-4)


def test_a_modified_model_fails_the_probe_and_is_left_as_it_was(tokenizer):
    network = tiny("bert").train()
    network.bert.encoder.layer[1].register_forward_hook(lambda _, __, output: output * 2)
    model = unswap.load(network, tokenizer)
    assert model.runner.precision == "stock"
    np.testing.assert_array_equal(model.logits(TEXTS), model.logits(TEXTS))
    assert network.training


def test_running_out_of_memory_shrinks_the_batch(victim):
    model = unswap.load(victim)
    texts = [f"text {number}" for number in range(40)]
    expected = model.logits(texts)

    def small_device(_, __, inputs):
        if inputs["input_ids"].numel() > 30:
            raise torch.OutOfMemoryError

    model.model.register_forward_pre_hook(small_device, with_kwargs=True)
    np.testing.assert_allclose(model.logits(texts), expected, atol=1e-5)
    assert model.runner.budget <= 30


def test_gains_are_the_first_order_change_in_margin(victim):
    model = unswap.load(victim)
    table, (old, new) = (
        model.model.get_input_embeddings().weight,
        model.tokenizer.convert_tokens_to_ids(["dull", "big"]),
    )
    table.data[new] = table[old] + 1e-3 * torch.randn(128, generator=torch.Generator().manual_seed(0))
    goal = Misclassify(0, model.decision)
    ((gain,),) = model.gradients().gains([GradientQuery(("so", "a dull film"), goal, (((2, 6), ("big",)),))])[0]
    before, after = goal.margin(model.logits([("so", "a dull film"), ("so", "a big film")]))
    assert gain == pytest.approx(after - before, rel=0.1)
