"""The contract of training: every family takes a right step, or is refused with one line."""

import pytest
import torch
from conftest import REVIEWS
from families import FAMILIES, tiny
from torch.testing import assert_close
from transformers import AutoModel, AutoTokenizer

import unswap

TEXTS = ["A dull film.", "What a wonderful story, told slowly!", "I found the acting terrible and the music loud."]


def batch_of(tokenizer, texts, side="right"):
    encoded = tokenizer(texts, padding=True, padding_side=side, return_token_type_ids=False, return_tensors="pt")
    return dict(encoded)


def gradients(model):
    found = {name: weight.grad for name, weight in model.named_parameters() if weight.grad is not None}
    model.zero_grad()
    return found


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_padded_batch_takes_the_step_of_its_texts_alone(family, side, tokenizer):
    model = tiny(family)
    alone = [batch_of(tokenizer, [text]) for text in TEXTS]
    for batch in alone:
        batch["labels"] = model(**batch).logits.argmax(1)  # so that it beats guessing, and `swaps` attacks
    labels = torch.cat([batch["labels"] for batch in alone])
    padded = batch_of(tokenizer, TEXTS, side) | {"labels": labels}

    def step(*batches):
        torch.manual_seed(0)
        training = unswap.Training(model, unswap.Swaps(padding=1, disguises=1), tokenizer=tokenizer)
        training.state["label_counts"] += 1e3 * (torch.bincount(labels, minlength=2) == 0)
        seen = set()

        def note_tokens(_, __, inputs):
            seen.update(inputs["input_ids"].flatten().tolist())

        with model.register_forward_pre_hook(note_tokens, with_kwargs=True):
            training.backward(*batches)
        assert seen - set(padded["input_ids"].flatten().tolist())  # words were swapped
        return gradients(model)

    model.double()
    assert_close(step(padded), step(*alone), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_trains_from_its_base_model(family, tokenizer, tmp_path):
    base = tiny(family, AutoModel)
    base.save_pretrained(tmp_path / "base")
    tokenizer.save_pretrained(tmp_path / "base")
    unswap.train(tmp_path / "base", REVIEWS[:12], tmp_path / "out", validation=REVIEWS[20:28], epochs=1)
    trained = unswap.load(tmp_path / "out")
    assert trained.labels == ["negative", "positive"]
    assert not torch.equal(trained.model.get_input_embeddings().weight, base.get_input_embeddings().weight)


@pytest.mark.parametrize("family", ["albert", "bart", "longformer", "xlnet", "gpt2"])
@pytest.mark.parametrize("method", [unswap.InfoBERT(), unswap.TAVAT(), unswap.MAWP(steps=2)], ids=type)
def test_the_papers_methods_run_on_unlike_families(family, method, tokenizer):
    model = tiny(family)
    unswap.Training(model, method).backward(batch_of(tokenizer, TEXTS) | {"labels": torch.tensor([0, 1, 0])})
    assert model.get_input_embeddings().weight.grad.any()


def test_a_model_without_word_embeddings_is_refused_with_one_line():
    with pytest.raises(unswap.InputError, match=r"^Cannot train a CanineFor.*architecture\.$"):
        unswap.Training(tiny("canine"), unswap.Swaps())


@pytest.mark.download
@pytest.mark.parametrize("lora", [None, 4])
def test_a_decoder_without_a_padding_token_learns(lora, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained("FacebookAI/roberta-base", pad_token=None)
    tokenizer.save_pretrained(tmp_path / "base")
    base = tiny("gpt2", AutoModel, vocab_size=len(tokenizer), pad_token_id=None)
    base.save_pretrained(tmp_path / "base")
    assert AutoTokenizer.from_pretrained(tmp_path / "base").pad_token is None
    options = {"epochs": 12, "batch_size": 12, "learning_rate": 1e-2, "method": "plain", "lora": lora}
    figures = unswap.train(tmp_path / "base", REVIEWS, tmp_path / "out", validation=REVIEWS, **options)
    assert figures["accuracy"] > 0.8
