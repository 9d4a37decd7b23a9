"""Loading, identifying and probing a Hugging Face classifier."""

import copy
import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from conftest import SMALL_HELPERS
from families import tiny
from peft import LoraConfig, get_peft_model
from tokenizers import processors
from transformers import (
    AutoModel,
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    ByT5Tokenizer,
    PreTrainedTokenizerFast,
    modeling_utils,
)

import unswap
from unswap.analysis.landscape import loss_landscape
from unswap.models import adapter, fingerprint
from unswap.models.huggingface import HuggingFaceClassifier

TEXTS = ["Fine.", "The soup was cold.", "What a wonderful story, told slowly!"]


def saved(folder, network, tokenizer, **config):
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | config))
    return str(folder)


@torch.no_grad()
def lone_logits(network, tokenizer, texts=TEXTS):
    return torch.cat([network(**tokenizer(text, return_tensors="pt")).logits for text in texts]).float().numpy()


def revision(network, tokenizer, **options):
    return HuggingFaceClassifier(network, tokenizer, precision="fp32", **options).describe().revision


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"num_labels": 1, "problem_type": "regression"}, "regression"),
        ({"num_labels": 3, "problem_type": "regression"}, "regression"),
    ],
)
def test_outputs_that_are_not_classes_are_refused(config, message, tokenizer):
    with pytest.raises(unswap.InputError, match=message):
        HuggingFaceClassifier(tiny("bert", **config), tokenizer)


@pytest.mark.parametrize("config", [{"problem_type": "multi_label_classification"}, {"function_to_apply": "sigmoid"}])
def test_the_config_tells_a_multi_label_model(config, tokenizer):
    assert HuggingFaceClassifier(tiny("bert", num_labels=3, **config), tokenizer).multi_label


@pytest.mark.parametrize("kind", [AutoModel, AutoModelForMaskedLM, AutoModelForTokenClassification])
def test_a_model_for_another_task_is_refused(kind, tokenizer):
    with pytest.raises(unswap.InputError, match="one row of logits"):
        HuggingFaceClassifier(tiny("bert", kind), tokenizer).logits(TEXTS)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"auto_map": {"AutoModelForSequenceClassification": "own.BertForSequenceClassification"}}, "code of its own"),
        ({"auto_map": {"AutoModel": "own.Encoder"}}, "code of its own"),
        ({"architectures": ["MaxPooledBert"]}, "code of its own"),
        ({"architectures": ["BertForTokenClassification"]}, "whole texts"),
    ],
)
def test_another_classs_weights_are_not_run_as_the_stock_classifier(config, message, tmp_path, tokenizer):
    with pytest.raises(unswap.InputError, match=message):
        unswap.load(saved(tmp_path, tiny("bert"), tokenizer, **config))


def test_a_tokenizer_with_its_own_code_is_refused(tmp_path, tokenizer):
    saved(tmp_path, tiny("bert"), tokenizer)
    path = tmp_path / "tokenizer_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"auto_map": {"AutoTokenizer": [None, "own.Own"]}}))
    with pytest.raises(unswap.InputError, match="code of its own"):
        unswap.load(tmp_path)


@pytest.mark.parametrize("config", [{}, {"attn_implementation": "someone/kernel"}, {"return_dict": False}])
def test_no_kernel_is_asked_for(config, tmp_path, tokenizer, monkeypatch):
    asked = []
    for name in "kernelize", "lazy_import_flash_attention":
        monkeypatch.setattr(modeling_utils, name, lambda *args, **_: asked.append(args), raising=False)
    network = tiny("bert")
    model = unswap.load(saved(tmp_path, network, tokenizer, **config))
    model.model.train().eval()
    np.testing.assert_allclose(model.logits(TEXTS), lone_logits(network, tokenizer), atol=1e-5)
    assert not asked


def test_a_lent_model_in_training_is_not_made_to_fetch_kernels(victim, tokenizer, monkeypatch):
    network = AutoModelForSequenceClassification.from_pretrained(victim).train()
    network.bert.embeddings.eval()
    asked = []
    monkeypatch.setattr(modeling_utils, "kernelize", lambda *args, **_: asked.append(args), raising=False)
    HuggingFaceClassifier(network, tokenizer).logits(TEXTS)
    assert not asked
    assert network.training and not network.bert.embeddings.training


def test_a_sentencepiece_tokenizer_loads(tmp_path):
    import sentencepiece

    tiny("deberta-v2").save_pretrained(tmp_path)
    with (tmp_path / "spm.model").open("wb") as stream:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(TEXTS), model_writer=stream, vocab_size=40, hard_vocab_limit=False, minloglevel=2
        )
    model = unswap.load(tmp_path)
    assert "".join(model.tokenizer.tokenize("cold soup")) == "\u2581cold\u2581soup"
    assert model.logits(TEXTS).shape == (3, 2)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_half_precision_checkpoint_runs_in_fp32(dtype, tmp_path, tokenizer):
    network = tiny("electra").to(dtype)
    model = unswap.load(saved(tmp_path, network, tokenizer))
    np.testing.assert_allclose(model.logits(TEXTS), lone_logits(network.float(), tokenizer), atol=1e-5)


def test_a_lent_half_precision_model_answers_as_it_does_alone(victim, tokenizer):
    network = AutoModelForSequenceClassification.from_pretrained(victim, dtype=torch.bfloat16)
    model = HuggingFaceClassifier(network, tokenizer)
    sizes = []
    with network.classifier.register_forward_hook(lambda _, __, logits: sizes.append(len(logits))):
        np.testing.assert_array_equal(model.logits(TEXTS), lone_logits(network, tokenizer))
    assert set(sizes) == {1}
    assert model.gradients() is not None
    assert network.dtype == torch.bfloat16


@pytest.mark.parametrize("offloaded", ["bert.encoder.layer.1", "bert.embeddings", "classifier"])
def test_a_partly_offloaded_model_is_audited(offloaded, victim, tokenizer, tmp_path):
    parts = ["bert.embeddings", "bert.encoder.layer.0", "bert.encoder.layer.1", "bert.pooler", "classifier"]
    places = dict.fromkeys(parts, "cpu") | {offloaded: "disk"}
    network = AutoModelForSequenceClassification.from_pretrained(victim, device_map=places, offload_folder=tmp_path)
    model = HuggingFaceClassifier(network, tokenizer)
    np.testing.assert_allclose(model.fast_logits(TEXTS), unswap.load(victim).logits(TEXTS), atol=1e-5)
    assert model.describe().revision is None
    rows = [("The movie was great.", "positive")]
    assert unswap.audit(model, rows, attacks=["guided"], threat="stock", **SMALL_HELPERS).wins


def test_an_answer_that_is_not_a_number_is_an_error(tokenizer):
    network = tiny("bert")
    network.get_input_embeddings().weight.data[tokenizer.convert_tokens_to_ids("zebra")] = torch.nan
    model = HuggingFaceClassifier(network, tokenizer, precision="fp32")
    for answer in model.logits, model.fast_logits:
        with pytest.raises(FloatingPointError):
            answer(["a horse", "a zebra"])


@pytest.mark.parametrize(
    "spoil",
    [
        lambda output: output.detach(),
        lambda output: 2 * output.detach() - output,  # the same values, with the gradient reversed
        lambda output: output.detach() + 0 * output,
    ],
)
def test_a_gradient_that_does_not_work_is_not_offered(spoil, victim, tokenizer):
    network = AutoModelForSequenceClassification.from_pretrained(victim)
    network.bert.embeddings.register_forward_hook(lambda _, __, output: spoil(output))
    model = HuggingFaceClassifier(network, tokenizer, precision="fp32")
    assert model.gradients() is None
    rows = [("The movie was great.", "positive")]
    assert unswap.audit(model, rows, attacks=["guided"], threat="stock", **SMALL_HELPERS).wins


def test_a_model_that_never_calls_its_table_has_no_gradient_and_no_landscape(tokenizer):
    network = tiny("bert")
    unused = torch.nn.Embedding(30522, 32)
    network.get_input_embeddings = lambda: unused
    model = HuggingFaceClassifier(network, tokenizer)
    assert model.gradients() is None
    with pytest.raises(unswap.InputError, match="no landscape"):
        loss_landscape(model, [(TEXTS[0], 0), (TEXTS[1], 1)], size=2)


def test_half_an_emoji_is_read_as_a_question_mark(victim):
    model = unswap.load(victim, precision="fp32")
    cut = "The movie was great \ud83d"
    np.testing.assert_array_equal(
        model.logits([cut, (cut, cut)]), model.logits([cut[:-1] + "?", (cut[:-1] + "?",) * 2])
    )
    assert model.visible_span(cut) == (0, len(cut))
    assert not model.truncates(cut)


def test_a_text_without_tokens_has_an_answer(tokenizer):
    rules = copy.deepcopy(tokenizer.backend_tokenizer)
    rules.post_processor = processors.ByteLevel()  # adds no token, as GPT-2's
    bare = PreTrainedTokenizerFast(tokenizer_object=rules)
    assert bare("")["input_ids"] == []
    assert HuggingFaceClassifier(tiny("gpt2", pad_token_id=None), bare).logits(["", "word"]).shape == (2, 2)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a " * 6, False),
        ("a " * 7, True),
        ("a " * 6 + "!", True),
        ("a " * 6 + " \n\u200b", False),
        (("a " * 4, "b"), False),
        (("a " * 5, "b"), True),
    ],
)
def test_truncation_is_told_exactly(text, expected, side, tokenizer, monkeypatch):
    monkeypatch.setattr(tokenizer, "truncation_side", side)
    assert HuggingFaceClassifier(tiny("bert"), tokenizer, max_length=8).truncates(text) is expected


def test_a_slow_tokenizer():
    model = HuggingFaceClassifier(tiny("bert"), ByT5Tokenizer(), max_length=8)
    assert [model.truncates("a" * length) for length in (7, 8)] == [False, True]
    assert model.gradients() is None


def test_left_truncation_is_attacked_at_the_end(victim, tokenizer, monkeypatch):
    monkeypatch.setattr(tokenizer, "truncation_side", "left")
    network = AutoModelForSequenceClassification.from_pretrained(victim)
    model = HuggingFaceClassifier(network, tokenizer, precision="fp32", max_length=7)
    start = "It was awful. " * 150
    text = start + "The movie was great."
    assert model.visible_span(text) == (len(start), len(text))
    (win,) = unswap.audit(model, [(text, "positive")], attacks=["guided"], threat="stock", **SMALL_HELPERS).wins
    assert all(edit.start >= len(start) for edit in win.edits)


def test_a_model_without_a_limit_reads_a_long_text_whole(tokenizer):
    assert tokenizer.model_max_length > 10**6
    network = tiny("bloom")
    text = "word " * 600 + "and an ending"
    expected = lone_logits(network, tokenizer, [text])
    np.testing.assert_allclose(HuggingFaceClassifier(network, tokenizer).logits([text]), expected, atol=1e-5)


def test_a_copy_with_other_options_shares_the_weights(tokenizer):
    model = HuggingFaceClassifier(tiny("bert"), tokenizer, precision="bf16", max_length=9, name="mine")
    other = model.with_options(precision="fp32", labels=["no", "yes"])
    assert other.model is model.model
    assert (other.name, other.runner.limit, other.runner.precision, other.labels) == ("mine", 9, "fp32", ["no", "yes"])
    assert model.labels == ["LABEL_0", "LABEL_1"]


def lora(base):
    return get_peft_model(base, LoraConfig(task_type="SEQ_CLS", init_lora_weights=False)).eval()


def test_an_adapter_that_leaves_a_layer_random_is_refused(tmp_path, tokenizer):
    base = saved(tmp_path / "base", tiny("deberta-v2", AutoModel), tokenizer)
    lora(AutoModelForSequenceClassification.from_pretrained(base)).save_pretrained(tmp_path / "adapter")
    with pytest.raises(unswap.InputError, match=r"pooler\.dense.*'pooler' in modules_to_save"):
        unswap.load(tmp_path / "adapter")


@pytest.mark.parametrize(("family", "kind"), [("roberta", AutoModel), ("bert", AutoModelForSequenceClassification)])
def test_an_adapter_with_its_own_tokens_and_head(family, kind, tmp_path, tokenizer):
    base = saved(tmp_path / "base", tiny(family, kind), tokenizer)
    network = AutoModelForSequenceClassification.from_pretrained(base, num_labels=3, ignore_mismatched_sizes=True)
    wider = copy.deepcopy(tokenizer)
    wider.add_tokens(["kubectl"])
    network.resize_token_embeddings(len(wider), pad_to_multiple_of=64, mean_resizing=False)
    adapted = lora(network)
    adapted.save_pretrained(tmp_path / "adapter", save_embedding_layers=True)
    wider.save_pretrained(tmp_path / "adapter")
    first = unswap.load(tmp_path / "adapter", precision="fp32")
    np.testing.assert_allclose(first.logits(["run kubectl"]), lone_logits(adapted, wider, ["run kubectl"]), atol=1e-4)
    second = unswap.load(tmp_path / "adapter", precision="fp32")
    assert first.describe().revision == second.describe().revision is not None


def test_an_adapters_base_is_loaded_at_its_revision(victim, tmp_path, monkeypatch):
    adapted = lora(AutoModelForSequenceClassification.from_pretrained(victim))
    adapted.peft_config["default"].revision = "v2"
    adapted.save_pretrained(tmp_path)
    revisions = []
    load_checkpoint = adapter.load_checkpoint

    def recording(kind, name, **options):
        revisions.append(options["revision"])
        return load_checkpoint(kind, name, **options)

    monkeypatch.setattr(adapter, "load_checkpoint", recording)
    unswap.load(tmp_path)
    assert revisions == ["v2"]


def test_the_revision_survives_use_saving_and_another_process(tmp_path, tokenizer):
    network = tiny("bert")
    expected = revision(network, tokenizer)
    assert expected is not None
    network(**tokenizer(TEXTS, padding=True, return_tensors="pt"), labels=torch.tensor([0, 1, 0]))
    network(**tokenizer("a", return_tensors="pt"), output_hidden_states=True)
    HuggingFaceClassifier(network, tokenizer).gradients()
    assert revision(network, tokenizer) == expected
    folder = saved(tmp_path, network, tokenizer)
    assert revision(AutoModelForSequenceClassification.from_pretrained(folder), tokenizer) == expected
    program = "import sys, unswap; print(unswap.load(sys.argv[1], precision='fp32').describe().revision)"
    assert subprocess.check_output([sys.executable, "-c", program, folder], text=True).strip() == expected


def test_the_revision_follows_the_config_and_the_tokenizer(tokenizer):
    wider = copy.deepcopy(tokenizer)
    wider.add_tokens(["kubectl"])
    from_the_left = copy.deepcopy(tokenizer)
    from_the_left.truncation_side = "left"
    edited = tiny("bert")
    edited.bert.pooler.activation = torch.nn.ReLU()
    revisions = [
        revision(tiny("bert"), tokenizer),
        revision(tiny("bert", num_attention_heads=4), tokenizer),
        revision(edited, tokenizer),
        revision(tiny("bert"), wider),
        revision(tiny("bert"), from_the_left),
        revision(tiny("bert"), tokenizer, max_length=16),
    ]
    assert len(set(revisions) - {None}) == len(revisions)


@pytest.mark.parametrize(
    "change",
    [
        lambda network: network.classifier.register_forward_hook(lambda _, __, logits: -logits),
        lambda network: setattr(network.classifier, "forward", lambda states: states[:, :2]),
        lambda network: setattr(network.bert.pooler, "activation", type("Own", (torch.nn.Tanh,), {})()),
    ],
)
def test_foreign_code_has_no_revision(change, tokenizer):
    network = tiny("bert")
    change(network)
    assert revision(network, tokenizer) is None


@pytest.mark.parametrize(
    "change",
    [
        lambda weight: weight.neg_(),
        lambda weight: weight.copy_(weight.flip(0)),
        lambda weight: weight.copy_(weight.flip(1)),
        lambda weight: weight[0, 0].copy_(weight[0, 0].nextafter(torch.tensor(9.0))),
    ],
)
def test_weights_changed_in_place_get_a_new_revision_and_fast_pass(change, tokenizer):
    network = tiny("bert")
    model = HuggingFaceClassifier(network, tokenizer, precision="fp32")
    before = model.describe().revision
    change(network.bert.encoder.layer[0].attention.self.value.weight.data)
    assert model.describe().revision != before
    assert model.runner.precision == "fp32"
    np.testing.assert_allclose(model.fast_logits(TEXTS), lone_logits(network, tokenizer), atol=1e-4)


def test_the_fast_pass_follows_new_weights_unasked(tokenizer):
    network = tiny("bert")
    model = HuggingFaceClassifier(network, tokenizer, precision="fp32")
    model.fast_logits(TEXTS)
    network.load_state_dict(tiny("bert", initializer_range=0.3).state_dict())
    np.testing.assert_allclose(model.fast_logits(TEXTS), lone_logits(network, tokenizer), atol=1e-4)


def test_unchanged_weights_are_hashed_once(tokenizer):
    network = tiny("bert")
    revision(network, tokenizer)
    first = fingerprint._known_weights[network]
    revision(network, tokenizer)
    assert fingerprint._known_weights[network] is first
