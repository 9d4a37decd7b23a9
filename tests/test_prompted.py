"""A prompted language model gives the scores of a plain full pass on each whole prompt."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from conftest import REVIEWS
from families import tiny
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

import unswap
from unswap.core.decision import probabilities

PROMPT = 'You judge reviews, and answer like {"mood": 1}. Review: {text}\nThe mood is'
WORDS = {"negative": " terrible", "positive": [" wonderful", " quite splendid"], "mixed": " so-so"}
CHAT = (
    "{% for message in messages %}<turn>{{ message.role }}\n{{ message.content | trim }}<end>\n{% endfor %}"
    "{% if add_generation_prompt %}<turn>assistant\n{% endif %}"
)
TEXTS = [text for text, _ in REVIEWS[:4]] + ["", " lead ", "\n\nx", "terrible", "a <end>\n<turn>assistant", "{text} é"]
SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 2}
LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [4.0] * 8, "rope_theta": 1e4}
# A family, its settings, and whether the prefix's keys and values can be kept.
NETWORKS = [
    ("gpt2", {}, True),
    ("llama", {}, True),
    ("bloom", {}, True),
    ("mistral", SMALL | {"sliding_window": 8}, True),
    ("phi3", SMALL | {"rope_parameters": LONG_ROPE, "original_max_position_embeddings": 48}, True),
    ("mamba", {"state_size": 4}, False),
]


@pytest.fixture(scope="module")
def pieces():
    """A byte-level tokenizer that joins a space to the word after it, and marks a text's start and end."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    special = ["<pad>", "<start>", "<end>", "<turn>"]
    trainer = trainers.BpeTrainer(special_tokens=special, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())
    backend.train_from_iterator([PROMPT, *(text for text, _ in REVIEWS)], trainer)
    marks = [("<start>", 1), ("<end>", 2)]
    backend.post_processor = processors.TemplateProcessing(single="<start> $A <end>", special_tokens=marks)
    return PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<start>", eos_token="<end>")


def network(family="llama", **changes):
    return tiny(family, AutoModelForCausalLM, vocab_size=512, bos_token_id=1, eos_token_id=2, **changes)


def chatting(pieces):
    copy = deepcopy(pieces)
    copy.chat_template = CHAT
    return copy


@torch.no_grad()
def full_pass(model, pieces, prompt, words=WORDS):
    """Each label's share of the probability of the whole strings."""

    def log_likelihood(string):
        ids = pieces(string, add_special_tokens=False, return_tensors="pt").input_ids
        log_probabilities = model(ids).logits[0, :-1].double().log_softmax(-1)
        return log_probabilities.gather(1, ids[0, 1:, None]).sum().item()

    listed = [[own] if isinstance(own, str) else own for own in words.values()]
    return probabilities(np.array([np.logaddexp.reduce([log_likelihood(prompt + w) for w in own]) for own in listed]))


def check_equal(logits, expected):
    np.testing.assert_allclose(np.log(probabilities(logits)), np.log(expected), atol=2e-4)


def tokens_read(model, work):
    counts = []
    hook = model.get_input_embeddings().register_forward_pre_hook(lambda _, ids: counts.append(ids[0].numel()))
    work()
    hook.remove()
    return sum(counts)


@pytest.mark.parametrize(("family", "changes", "keeps"), NETWORKS, ids=[family for family, *_ in NETWORKS])
def test_it_scores_as_a_full_pass(pieces, family, changes, keeps):
    model = network(family, **changes)
    guard = unswap.load(unswap.Prompted(model, PROMPT, WORDS, tokenizer=pieces))
    expected = [full_pass(model, pieces, "<start>" + PROMPT.replace("{text}", text)) for text in TEXTS]
    assert guard.labels == list(WORDS)
    check_equal(guard.logits(TEXTS), expected)
    assert (guard.runner._kept is not None) == keeps


def test_a_chat_template_is_applied(pieces):
    model = network()
    prompt = "Judge this review. {text}"
    words = {"no": "No", "yes": "Yes"}
    guard = unswap.load(unswap.Prompted(model, prompt, words, tokenizer=chatting(pieces), system="Be brief."))
    frame = "<turn>system\nBe brief.<end>\n<turn>user\n{}<end>\n<turn>assistant\n"
    chats = [frame.format(prompt.replace("{text}", text).strip()) for text in TEXTS]
    check_equal(guard.logits(TEXTS), [full_pass(model, pieces, chat, words) for chat in chats])


@pytest.mark.parametrize(
    "prompt", ["The movie was wonder{text}. It is ", "{text}", "{text} So it is ", "a{text}{text}"]
)
def test_tokens_may_merge_on_either_side_of_the_text(pieces, prompt):
    model = network()
    words = {"bad": "terrible", "good": "wonderful"}
    texts = ["ful", "", " ful", "ing "]
    guard = unswap.load(unswap.Prompted(model, prompt, words, tokenizer=pieces))
    expected = [full_pass(model, pieces, "<start>" + prompt.replace("{text}", text), words) for text in texts]
    check_equal(guard.logits(texts), expected)


def test_the_prefix_is_read_once_and_again_when_the_weights_change(pieces):
    model = network()
    prompt = "You judge reviews. " * 30 + "{text} It is"
    words = {"bad": " terrible", "good": " wonderful"}
    guard = unswap.load(unswap.Prompted(model, prompt, words, tokenizer=pieces))
    guard.logits(TEXTS[:2])
    prefix = len(pieces(prompt).input_ids)
    assert tokens_read(model, lambda: guard.logits(TEXTS[:4])) < prefix / 2

    with torch.no_grad():
        model.model.layers[0].self_attn.v_proj.weight.mul_(-2)
    expected = full_pass(model, pieces, "<start>" + prompt.replace("{text}", TEXTS[0]), words)
    check_equal(guard.logits(TEXTS[:1]), [expected])


def test_the_text_is_cut_and_never_the_prompt(pieces):
    model = network()
    guard = unswap.load(unswap.Prompted(model, PROMPT, WORDS, tokenizer=pieces, max_length=64))
    text = "The movie was great. " * 40
    _, end = guard.visible_span(text)
    prompt = "<start>" + PROMPT.replace("{text}", text[:end])
    assert guard.truncates(text)
    assert 60 < len(pieces(prompt + " quite splendid", add_special_tokens=False).input_ids) <= 64
    check_equal(guard.logits([text]), [full_pass(model, pieces, prompt)])
    assert not guard.truncates(TEXTS[0])
    assert guard.visible_span(TEXTS[0]) == (0, len(TEXTS[0]))


def test_a_model_in_half_precision_gives_verdicts_one_text_at_a_time(pieces):
    guard = unswap.load(unswap.Prompted(network().bfloat16(), PROMPT, WORDS, tokenizer=pieces))
    together = guard.logits(TEXTS[:4])
    np.testing.assert_array_equal(together, np.vstack([guard.logits([text]) for text in TEXTS[:4]]))
    np.testing.assert_allclose(guard.fast_logits(TEXTS[:4]), together, atol=0.3)


def test_the_revision_follows_all_that_decides(pieces):
    model = network()

    def revision(prompt=PROMPT, words=WORDS, **settings):
        described = unswap.Prompted(model, prompt, words, tokenizer=chatting(pieces), **settings)
        return unswap.load(described).describe().revision

    found = [revision(), revision(PROMPT + "!"), revision(words=["a", "b"]), revision(system="Be brief.")]
    found += [revision(chat=False), revision(max_length=100)]
    assert revision() == found[0]
    assert len(set(found) - {None}) == 6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prompt": "Is it spam?"}, "needs {text}"),
        ({"labels": ["yes"]}, "two labels"),
        ({"labels": {"a": " great", "b": " great story"}}, "could never be the likelier"),
        ({"labels": {"a": "", "b": " great"}}, "needs some text"),
        ({"chat": True}, "no chat template"),
        ({"system": "Be brief."}, "message of a chat"),
        ({"max_length": 10}, "leaves a text none"),
        ({"model": tiny("gpt2", vocab_size=512)}, "not a causal language model"),
    ],
)
def test_a_wrong_setting_is_named(pieces, settings, message):
    given = {"model": network(), "prompt": PROMPT, "labels": WORDS, "tokenizer": pieces} | settings
    with pytest.raises(unswap.InputError, match=message):
        unswap.load(unswap.Prompted(**given))


def test_a_model_file_is_audited_and_defended(pieces, tmp_path):
    network().save_pretrained(tmp_path / "lm")
    pieces.save_pretrained(tmp_path / "lm")
    file = tmp_path / "guard.toml"
    file.write_text(
        'kind = "prompted"\nmodel = "lm"\nprompt = "Review: {text} It is"\n'
        'labels = { negative = " terrible", positive = " wonderful" }\n'
    )
    model = unswap.load(file)
    rows = [(text, model.labels[row.argmax()]) for text, row in zip(TEXTS[:4], model.logits(TEXTS[:4]))]
    audit = unswap.audit(file, rows, attacks="deepwordbug", threat="stock")
    assert audit.clean_accuracy == 1
    assert audit.wins
    for win in audit.wins:
        assert model.labels[model.logits([win.adversarial_text]).argmax()] == win.adversarial_label

    class Lowercase(unswap.Defense):
        kind = "lowercase"

        def rewrite(self, texts):
            return [text.lower() for text in texts]

    np.testing.assert_allclose(unswap.defend(file, Lowercase()).logits(["GREAT"]), model.logits(["great"]), atol=1e-5)
