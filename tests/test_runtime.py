import numpy as np
import pytest
import torch
from conftest import REVIEWS
from families import LEAN, tiny
from transformers import AutoModel, AutoModelForMaskedLM, AutoModelForSequenceClassification

import unswap
from unswap.core.classifier import GradientQuery
from unswap.core.goal import Misclassify
from unswap.runtime.hardware import is_out_of_memory, pick_precision
from unswap.runtime.heads import ClassLogits, MeanState, TokenLogits
from unswap.runtime.linear import fused
from unswap.runtime.packing import Batching
from unswap.runtime.runner import Runner

TEXTS = ["a", "one two three", "four five six", "A longer text, which passes the local window. " * 4, "one two four"]
HEADS = {AutoModelForSequenceClassification: ClassLogits, AutoModelForMaskedLM: TokenLogits, AutoModel: MeanState}
BEST = pick_precision("auto", torch.device("cpu"))


@pytest.mark.parametrize("kind", HEADS)
@pytest.mark.parametrize("family", LEAN)
def test_packed_equals_padded(family, kind, tokenizer):
    runner = Runner(tiny(family, kind, num_hidden_layers=3), tokenizer, HEADS[kind](), "fp32", 128)
    rows = [row._replace(reads=[1, len(row.ids) - 1]) for row in runner.tokenize([*TEXTS, ("first", "second one")])]
    lean, stock = (torch.cat([out for _, out in runner.run(rows, fast=fast)]) for fast in (True, False))
    assert runner.precision == "fp32"
    torch.testing.assert_close(lean, stock, atol=1e-4, rtol=1e-4)


def test_mean_pooled_modernbert(tokenizer):
    model = unswap.load(tiny("modernbert", classifier_pooling="mean"), tokenizer, precision="fp32")
    assert model.runner.precision == "fp32"
    np.testing.assert_allclose(model.fast_logits(TEXTS), model.logits(TEXTS), atol=1e-4)


@pytest.mark.parametrize("precision", [BEST, "bf16"])
def test_low_precision_keeps_clear_decisions(victim, precision):
    model = unswap.load(victim, precision=precision)
    texts = [text for text, _ in REVIEWS]
    fast = model.fast_logits(texts)
    assert model.runner.precision == precision
    np.testing.assert_array_equal(fast.argmax(1), model.logits(texts).argmax(1))


@pytest.mark.skipif(BEST != "int8", reason="This CPU has no int8.")
def test_int8_stays_within_its_rounding_error_whatever_the_batch_mates():
    torch.manual_seed(0)
    layer = torch.nn.Linear(64, 32)
    rounded = fused("int8", layer)
    inputs = torch.randn(100, 64)
    rounded(inputs)
    with_a_huge_mate = rounded(torch.cat([inputs, torch.full((1, 64), 1e4)]))[:-1]
    exact = layer(inputs).detach()
    assert (with_a_huge_mate - exact).norm() < 0.05 * exact.norm()  # 7-bit weights alone cost about 0.01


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


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError(),
        MemoryError(),
        RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 99 bytes."),
        RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)"),
    ],
)
def test_running_out_of_memory_shrinks_the_batch(victim, error):
    model = unswap.load(victim)
    texts = [f"text {number}" for number in range(40)]
    expected = model.logits(texts)

    def small_device(_, __, inputs):
        if inputs["input_ids"].numel() > 30:
            raise error

    model.model.register_forward_pre_hook(small_device, with_kwargs=True)
    np.testing.assert_allclose(model.logits(texts), expected, atol=1e-5)
    assert model.runner.budget <= 30
    with pytest.raises(type(error)):
        model.logits(["word " * 40])


def test_the_cpus_real_error_counts_as_out_of_memory():
    with pytest.raises(RuntimeError) as raised:
        torch.empty(1 << 60, dtype=torch.uint8)
    assert is_out_of_memory(raised.value)
    assert not is_out_of_memory(RuntimeError("The shapes do not match."))


def test_auto_precision_needs_onednn_for_bf16(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"bf16": True})
    for has_onednn, expected in (True, "bf16"), (False, "fp32"):
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda answer=has_onednn: answer)
        assert pick_precision("auto", torch.device("cpu")) == expected


@pytest.mark.parametrize(
    ("family", "changes", "expected"),
    [
        ("electra", {}, Batching.PADDED),
        ("bart", {}, Batching.PADDED),
        ("xlnet", {}, Batching.EQUAL_LENGTHS),
        ("gpt2", {"pad_token_id": None}, Batching.ALONE),
    ],
)
def test_batches_are_as_free_as_the_model_allows(family, changes, expected, tokenizer):
    assert unswap.load(tiny(family, **changes), tokenizer).runner.batching() is expected


def test_a_model_that_mixes_its_rows_gets_them_one_at_a_time(tokenizer):
    network = tiny("bert")
    network.classifier.register_forward_hook(lambda _, __, logits: logits + logits.mean(0))
    model = unswap.load(network, tokenizer)
    alone = torch.cat([network(**tokenizer(text, return_tensors="pt")).logits for text in TEXTS]).detach()
    np.testing.assert_allclose(model.logits(TEXTS), alone, atol=1e-5)
    np.testing.assert_allclose(model.fast_logits(TEXTS), alone, atol=1e-5)


def test_a_fast_pass_that_overflows_is_redone(tokenizer):
    network = tiny("bert")
    # Past fp16's range, for one word that is not in the probe.
    network.bert.embeddings.LayerNorm = torch.nn.Identity()
    network.get_input_embeddings().weight.data[tokenizer.convert_tokens_to_ids("zebra"), 0] = 1e5
    model = unswap.load(network, tokenizer, precision="fp16")
    assert model.runner.precision == "fp16"
    np.testing.assert_allclose(model.fast_logits(["a zebra"]), model.logits(["a zebra"]), atol=1e-5)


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
