import copy
import subprocess
import sys
from dataclasses import fields, replace
from functools import partial
from pathlib import Path

import pytest
import torch
from conftest import TINY
from equations import Reference
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from torch.testing import assert_close
from transformers import (
    AutoTokenizer,
    BertConfig,
    BertForSequenceClassification,
    BertTokenizer,
    Trainer,
    TrainerCallback,
    TrainingArguments,
)

import unswap
from unswap.language.candidates import Candidates
from unswap.language.languages import open_language
from unswap.training.edits.token_candidates import TokenCandidates
from unswap.training.methods import METHODS
from unswap.training.ranks import leave_ranks


def adjusted(method, **settings):
    return replace(method, **{field.name: settings[field.name] for field in fields(method) if field.name in settings})


# Strong enough that a wrong term would show, and with a projection that binds.
STRONG = {name: adjusted(m, steps=3, eta=0.02, eta2=0.05, bottleneck=0.1, anchoring=0.5) for name, m in METHODS.items()}
WARMING = STRONG["freelb"]
STRONG = {
    name: replace(method, ascent=replace(method.ascent, warm_up=False)) if hasattr(method, "ascent") else method
    for name, method in STRONG.items()
}
STRONG["pgd"] = replace(STRONG["pgd"], ascent=unswap.InputAscent(radius=0.05))
STRONG["swaps"] = replace(STRONG["swaps"], padding=0.5, disguises=0.5)
del STRONG["freelb++"]
STRONG["warming"] = WARMING
every_method = pytest.mark.parametrize("name", STRONG)


VOCABULARY = """[PAD] [UNK] [CLS] [SEP] [MASK] a the not . ##s ##ly ##ful good great fine nice bad awful poor terrible
film movie picture story tale dread wonder dull boring funny"""
TOKENIZER = BertTokenizer({word: index for index, word in enumerate(VOCABULARY.split())})


def english_candidates(tokenizer):
    return TokenCandidates(tokenizer, Candidates(open_language(), unswap.load_lexicon()))


def tiny(dropout=0.0):
    torch.manual_seed(0)
    shape = {
        "vocab_size": 30,
        "hidden_size": 8,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 12,
    }
    rates = {"hidden_dropout_prob": dropout, "attention_probs_dropout_prob": dropout}
    model = BertForSequenceClassification(BertConfig(initializer_range=0.3, **shape, **rates))
    # It must beat guessing, or `swaps` would skip its attacked passes. In float32, Adam would magnify rounding that
    # differs with the number of threads.
    optimizer = torch.optim.Adam(model.double().eval().parameters(), 0.01)
    while (loss := model(**collate(examples(16))).loss) > 0.45:
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return model.float().train()


def examples(count):
    generator = torch.Generator().manual_seed(1)
    ids = [torch.randint(1, 30, (4 + row * 5 % 7,), generator=generator) for row in range(count)]
    return [{"input_ids": own.tolist(), "labels": row % 2} for row, own in enumerate(ids)]


def collate(rows):
    ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row["input_ids"]) for row in rows], batch_first=True)
    return {
        "input_ids": ids,
        "attention_mask": (ids > 0).long(),
        "labels": torch.tensor([row["labels"] for row in rows]),
    }


def trainer(folder, model, method, kind=unswap.RobustTrainer, callbacks=None, **arguments):
    defaults = {"per_device_train_batch_size": 4, "num_train_epochs": 1, "learning_rate": 0.01, "save_strategy": "no"}
    args = TrainingArguments(folder, use_cpu=True, disable_tqdm=True, **defaults | arguments)
    data = {"train_dataset": examples(16), "eval_dataset": examples(4), "data_collator": collate}
    return kind(
        model=model,
        args=args,
        processing_class=TOKENIZER,
        callbacks=callbacks,
        **data,
        **({"method": method} if method else {}),
    )


def trained(*arguments, **options):
    run = trainer(*arguments, **options)
    run.train()
    return run.model.state_dict()


@every_method
def test_steps_equal_the_equations_in_float64(name):
    model = tiny().double()
    method = adjusted(STRONG[name], typos=0, padding=0, disguises=0)
    candidates = english_candidates(TOKENIZER)
    training = unswap.Training(model, method, tokenizer=TOKENIZER)
    reference = Reference(copy.deepcopy(model), method, training.state, 0.1, candidates)
    optimizer = torch.optim.SGD(training.parameters(), 0.1)
    for seed, batch in enumerate([collate(examples(8)[:4]), collate(examples(8)[4:])]):
        torch.manual_seed(seed)
        reference.step(batch)
        torch.manual_seed(seed)
        training.backward(batch)
        optimizer.step()
        training.after_step()
        optimizer.zero_grad()
    assert_close(model.state_dict(), reference.model.state_dict(), atol=1e-10, rtol=0)
    assert_close(training.state, reference.state, atol=1e-10, rtol=0)


@every_method
def test_strength_zero_equals_the_stock_trainer(name, tmp_path):
    none = {"eta": 0, "eta2": 0, "bottleneck": 0, "anchoring": 0, "ascent": unswap.InputAscent(alpha=0, sigma=0)}
    none |= {"share": 0, "radius": 0, "padding": 0, "disguises": 0}
    expected = trained(tmp_path, tiny().double(), None, Trainer, optim="sgd")
    assert_close(trained(tmp_path, tiny().double(), adjusted(STRONG[name], **none), optim="sgd"), expected)


@every_method
def test_accumulated_equals_one_large_batch(name, tmp_path):
    # InfoBERT draws its pairs within a micro-batch, so only its ascent can be equal.
    method = adjusted(STRONG[name], bottleneck=0, anchoring=0)
    method = replace(method, ascent=replace(method.ascent, sigma=0)) if name == "infobert" else method
    options = {"optim": "sgd", "max_grad_norm": 0}
    whole = trained(tmp_path, tiny().double(), method, per_device_train_batch_size=6, **options)
    parts = trained(
        tmp_path, tiny().double(), method, per_device_train_batch_size=3, gradient_accumulation_steps=2, **options
    )
    assert_close(parts, whole, atol=1e-9, rtol=0)


@pytest.mark.parametrize("step", [2, 4, 5])
@pytest.mark.parametrize("name", ["swaps", "mawp", "tavat", "infobert", "warming"])
def test_resumed_equals_uninterrupted(name, step, tmp_path):
    options = {
        "num_train_epochs": 2,
        "train_sampling_strategy": "group_by_length",
        "save_strategy": "steps",
        "save_steps": 1,
    }
    whole, resumed = (trainer(tmp_path, tiny(0.1), STRONG[name], **options) for _ in range(2))
    initial = copy.deepcopy(whole.training.state)
    whole.train()
    resumed.train(resume_from_checkpoint=str(tmp_path / f"checkpoint-{step}"))
    assert_close(resumed.model.state_dict(), whole.model.state_dict(), atol=0, rtol=0)
    assert_close(resumed.training.state, whole.training.state, atol=0, rtol=0)
    assert any(not torch.equal(initial[key], value) for key, value in whole.training.state.items())


@pytest.mark.download
@pytest.mark.parametrize("name", [TINY, "FacebookAI/roberta-base"])
def test_swaps_finds_whole_words_and_keeps_the_label(name):
    tokenizer = AutoTokenizer.from_pretrained(name)
    candidates = english_candidates(tokenizer)
    ids = tokenizer("so not good: 12 splendiferous films")["input_ids"]
    words = candidates.words(ids)
    assert [tokenizer.decode(ids[w.start : w.stop]).strip() for w in words] == ["good", "splendiferous", "films"]
    (options,) = candidates.synonyms([words[0].text])
    found = {tokenizer.decode(options.pick(index)).strip() for index in range(options.size)}
    assert "decent" in found and not {"good", "bad", "evil"} & found


def test_swaps_stays_within_the_models_length_and_keeps_a_pairs_fields():
    model = tiny()
    seen = []
    batch = dict(TOKENIZER(["good film dull story"] * 2, ["bad movie", "awful tale"], return_tensors="pt"))
    batch["labels"] = model(**batch).logits.argmax(1)
    model.config.max_position_embeddings = 10
    training = unswap.Training(model, unswap.Swaps(share=1, typos=0.5, padding=1, disguises=1), tokenizer=TOKENIZER)
    model.register_forward_pre_hook(lambda _, __, inputs: seen.append(inputs), with_kwargs=True)
    training.state["label_counts"][:] = (1 - torch.bincount(batch["labels"], minlength=2).sign()) * 1000.0 + 1
    training.backward(batch)
    assert len(seen) == 6 and not torch.equal(seen[0]["input_ids"], seen[3]["input_ids"])
    for ids, types in [row for inputs in seen for row in zip(inputs["input_ids"], inputs["token_type_ids"])]:
        first, last = (ids == TOKENIZER.sep_token_id).nonzero()[:, 0]
        assert len(ids) <= 10 and types[: last + 1].tolist() == [0] * (first + 1) + [1] * (last - first)


def test_swaps_spares_most_rows_of_a_dominant_class():
    model = tiny()
    batch = collate(examples(16))
    seen = []
    training = unswap.Training(model, unswap.Swaps(padding=0, disguises=0), tokenizer=TOKENIZER)
    model.register_forward_pre_hook(lambda _, __, inputs: seen.append(inputs["input_ids"]), with_kwargs=True)
    training.state["label_counts"][0] = 1e6
    training.backward(batch)
    changed = torch.tensor([not torch.equal(a[a > 0], b[b > 0]) for a, b in zip(seen[0], seen[-1])])
    assert set(batch["labels"][changed].tolist()) == {1}


def test_a_custom_loss_sees_every_token(tmp_path):
    class Pooled:
        def compute_loss(self, model, inputs, return_outputs=False, **_):
            outputs = model(**inputs, output_hidden_states=True)
            loss = outputs.loss + outputs.hidden_states[-1][..., 0].mean()
            return (loss, outputs) if return_outputs else loss

    stock, ours = (type("Custom", (Pooled, base), {}) for base in (Trainer, unswap.RobustTrainer))
    expected = trained(tmp_path, tiny(), None, stock, optim="sgd")
    assert_close(trained(tmp_path, tiny(), STRONG["plain"], ours, optim="sgd"), expected)


def test_mawp_forgets_its_term_at_each_epoch(tmp_path):
    class Watch(TrainerCallback):
        def on_step_begin(self, *_, **__):
            seen.append(any(term.any() for term in run.training.state.values()))

    seen = []
    run = trainer(tmp_path, tiny(), STRONG["mawp"], callbacks=[Watch()], num_train_epochs=2)
    run.train()
    assert seen == [False, True, True, True] * 2


def test_two_ranks_end_with_equal_weights(tmp_path):
    launch = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    subprocess.run([sys.executable, *launch, __file__, tmp_path], check=True, timeout=300)
    for name in STRONG:
        first, second = (load_file(tmp_path / f"{name}-{rank}") for rank in range(2))
        assert_close(first, second, atol=0, rtol=0)
    alone = trained(tmp_path, tiny(), STRONG["plain"], per_device_train_batch_size=8, optim="sgd")
    assert_close(load_file(tmp_path / "plain-0"), alone, atol=1e-6, rtol=0)


@pytest.mark.parametrize("name", ["swaps", "mawp", "tavat", "infobert"])
def test_lora_with_bf16_checkpointing_and_evaluation(name, tmp_path):
    model = get_peft_model(tiny(), LoraConfig(task_type="SEQ_CLS", r=2))
    before = copy.deepcopy(model.state_dict())
    run = trainer(tmp_path, model, STRONG[name], bf16=True, eval_strategy="epoch", gradient_checkpointing=True)
    run.train()
    moved = {key for key, value in model.state_dict().items() if not torch.equal(value, before[key])}
    assert moved == {key for key, weight in model.named_parameters() if weight.requires_grad}
    assert any("eval_loss" in log for log in run.state.log_history)


@pytest.mark.parametrize("name", ["swaps", "mawp", "tavat", "infobert"])
def test_fp16_overflow_skips_the_step_and_spoils_nothing(name):
    model = tiny()
    batch = collate(examples(4))
    scaler = torch.amp.GradScaler("cpu", 2.0**40, backoff_factor=2.0**-33)
    before = copy.deepcopy(model.state_dict())
    training = unswap.Training(model, STRONG[name], tokenizer=TOKENIZER)
    optimizer = torch.optim.SGD(training.parameters(), 0.1)
    unchanged = []
    for _ in range(2):
        with torch.autocast("cpu", torch.float16):
            training.backward(batch, scaler=scaler)
        scaler.step(optimizer)
        training.after_step()
        scaler.update()
        optimizer.zero_grad()
        unchanged.append(all(torch.equal(value, before[key]) for key, value in model.state_dict().items()))
        assert all(tensor.isfinite().all() for tensor in [*model.parameters(), *training.state.values()])
    assert unchanged == [True, False]
    assert max((value - before[key]).abs().max() for key, value in model.state_dict().items()) < 1


def test_a_non_finite_loss_stops_and_leaves_the_last_checkpoint(tmp_path):
    class Poison(TrainerCallback):
        def on_step_begin(self, args, state, control, model, **_):
            model.classifier.bias.data += torch.nan if state.global_step == 2 else 0

    with pytest.raises(unswap.RunError, match="not finite"):
        trained(tmp_path, tiny(), STRONG["mawp"], callbacks=[Poison()], save_strategy="steps", save_steps=1)
    assert max(path.name for path in tmp_path.iterdir()) == "checkpoint-2"
    assert all(value.isfinite().all() for value in load_file(tmp_path / "checkpoint-2/model.safetensors").values())


def test_unsupported_set_ups_are_refused_before_step_one(tmp_path):
    with pytest.raises(unswap.InputError, match="half precision"):
        trainer(tmp_path, tiny().bfloat16(), STRONG["mawp"])
    with pytest.raises(unswap.InputError, match="Reentrant"):
        trainer(tmp_path, tiny(), STRONG["mawp"], gradient_checkpointing_kwargs={"use_reentrant": True})


def test_swaps_offers_no_two_options_that_tie():
    """This vocabulary lacks most synonyms, so they are one unknown token or, with a hyphen, three."""
    (options,) = english_candidates(TOKENIZER).synonyms([" dull"])
    rows = [options.pick(index) for index in range(options.size)]
    assert sum(set(row) == {TOKENIZER.unk_token_id} for row in rows) == 1


@pytest.mark.parametrize(
    "width, method, first_step",
    [(8, unswap.PGD(), "plain"), (8, unswap.PGD(ascent=unswap.InputAscent()), "paper"), (768, unswap.PGD(), "paper")],
)
def test_only_a_small_models_own_ascent_is_warmed_up(width, method, first_step):
    torch.manual_seed(0)
    shape = {"hidden_size": width, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    model = BertForSequenceClassification(BertConfig(vocab_size=30, **shape)).eval()

    def loss(own_method):
        torch.manual_seed(0)
        return unswap.Training(model, own_method).backward(collate(examples(4))).item()

    expected = {"plain": loss(unswap.Plain()), "paper": loss(unswap.PGD(ascent=unswap.InputAscent(alpha=0.03)))}
    assert expected["plain"] + 1e-4 < expected["paper"]
    assert loss(method) == pytest.approx(expected[first_step], abs=1e-6)


def test_a_state_without_the_warm_up_loads():
    stored = unswap.Training(tiny(), STRONG["tavat"]).state
    training = unswap.Training(tiny(), unswap.TAVAT())
    training.load_state({"table": stored["table"] + 1})
    assert_close(training.state["table"], stored["table"] + 1)
    with pytest.raises(unswap.InputError, match="not made by TAVAT"):
        training.load_state({})


def test_a_loss_that_divides_by_the_item_count_trains_as_in_trainer(tmp_path):
    def summed(outputs, labels, num_items_in_batch):
        return torch.nn.functional.cross_entropy(outputs.logits, labels, reduction="sum") / num_items_in_batch

    options = {"optim": "sgd", "per_device_train_batch_size": 3, "gradient_accumulation_steps": 2}
    stock, ours = (partial(kind, compute_loss_func=summed) for kind in (Trainer, unswap.RobustTrainer))
    expected = trained(tmp_path, tiny().double(), None, stock, **options)
    assert_close(trained(tmp_path, tiny().double(), STRONG["plain"], ours, **options), expected)


def test_weight_steps_reach_linear_layers_under_autocast():
    def losses(*, cache_enabled):
        model = tiny()
        training = unswap.Training(model, unswap.PGDAWP(steps=1, eta=0.2, ascent=unswap.InputAscent(sigma=0)))
        batch = collate(examples(4))
        with torch.autocast("cpu", torch.bfloat16, cache_enabled=cache_enabled):
            return training.backward(batch).item(), model(**batch).loss.item()

    assert losses(cache_enabled=True) == pytest.approx(losses(cache_enabled=False), rel=0.02)


@pytest.mark.parametrize("name", ["swaps", "mawp", "tavat", "infobert", "warming"])
def test_the_state_is_made_where_full_evaluation_moves_the_model(name, tmp_path, monkeypatch):
    # A change of type stands in for a change of device.
    monkeypatch.setattr(Trainer, "_move_model_to_device", lambda self, model, device: model.double())
    run = trainer(tmp_path, tiny(), STRONG[name], bf16_full_eval=True)
    assert {tensor.dtype for tensor in run.training.state.values()} == {torch.float64}


def test_mawp_takes_no_step_that_a_fused_optimizer_skipped():
    model = tiny()
    training = unswap.Training(model, STRONG["mawp"])
    optimizer = torch.optim.AdamW(training.parameters(), fused=True)
    before = copy.deepcopy(model.state_dict())
    scaler = torch.amp.GradScaler("cpu")
    model.classifier.bias.register_hook(lambda gradient: gradient * torch.inf)
    training.backward(collate(examples(4)), scaler=scaler)
    scaler.step(optimizer)
    training.after_step()
    assert all(term.any() for term in training.state.values())
    assert_close(model.state_dict(), before, atol=0, rtol=0)


def test_robust_accuracy_is_measured_in_fp32_under_bf16_training(tmp_path):
    def measure(model):
        with model.classifier.register_forward_hook(lambda _, __, output: types.append(output.dtype)):
            model(**collate(examples(4)))
        return 0.5

    types = []
    kind = partial(unswap.RobustTrainer, robust_accuracy=measure)
    run = trainer(tmp_path, tiny(), STRONG["plain"], kind, bf16=True, eval_strategy="epoch")
    run.train()
    measure(run.model)
    assert types == [torch.float32, torch.bfloat16]


def train_as_one_rank():
    for name, method in STRONG.items():
        run = trainer(sys.argv[1], tiny(), method, optim="sgd", ddp_backend="gloo")
        assert run.args.world_size == 2
        run.train()
        state = {f"state.{key}": value.detach() for key, value in run.training.state.items()}
        save_file(run.model.state_dict() | state, Path(sys.argv[1], f"{name}-{run.args.process_index}"))


if __name__ == "__main__":  # started by test_two_ranks_end_with_equal_weights
    train_as_one_rank()
    leave_ranks()
    threads = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    assert not any("gloo" in name for name in threads), threads  # one that outlives Python can abort the process
