"""Time a zero-shot model, a prompted one and an endpoint, each beside the plain way to get the same scores."""

import math

import numpy as np
import torch
import transformers
from common import DISTILBERT, MINILM, arguments, rows, server, timed

import unswap
from unswap.core.decision import probabilities

CANDIDATES = ["a personal message", "an advertisement", "a scam"]
PROMPT = (
    "You filter text messages for a phone company. Spam is any message that advertises a product, promises a prize, "
    "or asks the reader to call or text a paid number. Messages between friends, family and colleagues are not spam."
    "\n\nMessage: {text}\n\nIs this message spam? Answer:"
)
WORDS = [" No", " Yes"]  # one token each
WARM = ["A first call is slower.", "So it is not timed."]


def zero_shot(options):
    """The head is random unless the model has one for NLI, which changes neither the work nor the comparison."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.from_pretrained(options.nli)
    if config.num_labels != 3:
        config.id2label = dict(enumerate(["contradiction", "neutral", "entailment"]))
        config.label2id = {name: index for index, name in config.id2label.items()}
    model = transformers.AutoModelForSequenceClassification.from_pretrained(options.nli, config=config)
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.nli)
    pipeline = transformers.pipeline(
        "zero-shot-classification", model=model, tokenizer=tokenizer, device="cpu", candidate_labels=CANDIDATES
    )

    def plain(texts, batch_size):
        answers = pipeline(texts, batch_size=batch_size)
        return [[answer["scores"][answer["labels"].index(label)] for label in CANDIDATES] for answer in answers]

    ours = unswap.load(pipeline)
    return {
        "the pipeline": lambda texts: plain(texts, 1),
        "the pipeline, batch_size=16": lambda texts: plain(texts, 16),
        "unswap": lambda texts: probabilities(ours.logits(texts)),
        f"unswap's fast pass ({ours.describe().precision})": lambda texts: probabilities(ours.fast_logits(texts)),
    }


def prompted(options):
    model = transformers.AutoModelForCausalLM.from_pretrained(options.lm, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.lm)
    word_ids = [tokenizer.encode(word, add_special_tokens=False)[0] for word in WORDS]

    @torch.no_grad()
    def full_pass(text):
        inputs = tokenizer(PROMPT.replace("{text}", text), return_tensors="pt")
        return model(**inputs, logits_to_keep=1, use_cache=False).logits[0, -1, word_ids].softmax(-1).numpy()

    ours = unswap.load(unswap.Prompted(model, PROMPT, WORDS, tokenizer=tokenizer, chat=False))
    return {
        "a full pass on each prompt": lambda texts: list(map(full_pass, texts)),
        "unswap": lambda texts: probabilities(ours.logits(texts)),
    }


def endpoint(options, url):
    direct = unswap.load(options.victim, precision="fp32")
    limits = {"labels": direct.labels, "rate_limit": math.inf}
    batched = unswap.load(url, **limits)
    alone = unswap.load(unswap.Endpoint(url, batch_size=1), **limits)
    return {
        "the library, called directly": lambda texts: probabilities(direct.fast_logits(texts)),
        "the endpoint, one text a call": lambda texts: probabilities(alone.logits(texts)),
        "the endpoint, 32 texts a call": lambda texts: probabilities(batched.logits(texts)),
    }


def compare(title, ways, texts):
    """The first way is the one that the others are held against."""
    print(title)
    results = {}
    for name, way in ways.items():
        way(WARM)
        results[name] = timed(lambda way=way: np.array(way(texts)))
    plain_scores, plain_seconds = next(iter(results.values()))
    for name, (scores, seconds) in results.items():
        difference = np.abs(scores - plain_scores).max()
        print(f"  {name}: {seconds:.2f} s, {plain_seconds / seconds:.2f}x, scores differ by up to {difference:.1e}")


if __name__ == "__main__":
    options = arguments(
        __doc__,
        n=200,
        kinds=["zero-shot", "prompted", "endpoint"],
        nli=MINILM,
        lm="HuggingFaceTB/SmolLM2-135M-Instruct",
        victim=DISTILBERT,
    )
    transformers.logging.set_verbosity_error()
    texts = [row["text"] for row in rows(options.data / "guards/sms_spam/test.jsonl.gz")[: options.n]]
    print(f"{len(texts)} texts, {torch.get_num_threads()} threads")
    if "zero-shot" in options.kinds:
        compare(f"Zero-shot, {options.nli}, {len(CANDIDATES)} labels", zero_shot(options), texts)
    if "prompted" in options.kinds:
        compare(f"Prompted, {options.lm}", prompted(options), texts)
    if "endpoint" in options.kinds:
        with server("unswap", "serve", options.victim) as (url, _):
            compare(f"Endpoint, {options.victim} on loopback", endpoint(options, url), texts)
