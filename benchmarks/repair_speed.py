"""Time repairs beside a plain fp32 transformers Mask-Defense that batches one text's masked copies."""

import torch
from common import TEST_FILES, arguments, repair_named, rows, timed
from transformers import AutoModelForMaskedLM, AutoTokenizer

import unswap
from unswap.core.text import Text, match_case
from unswap.language.english.language import ENGLISH

args = arguments(__doc__, sets=["ag_news:12", "yelp:3"], repairs=["mask-defense", "mask-defense:8", "auto"])
model = AutoModelForMaskedLM.from_pretrained(ENGLISH.masked_lm)
tokenizer = AutoTokenizer.from_pretrained(ENGLISH.masked_lm)
lexicon = unswap.load_lexicon()
gate = lexicon.cosine_moments[0] + 2 * lexicon.cosine_moments[1]


@torch.no_grad()
def plain(source):
    text, copies, reads = Text.parse(source), [], []
    encoded = tokenizer(source, truncation=True, return_offsets_mapping=True)
    ids, mask = encoded["input_ids"], [tokenizer.mask_token_id]
    for position, (start, end) in enumerate(text.spans):
        own = [i for i, (low, high) in enumerate(encoded["offset_mapping"]) if low < end and high > start]
        for masks in sorted({1, len(own)}) if own else ():
            copies.append(ids[: own[0]] + mask * masks + ids[own[-1] + 1 :])
            reads.append((position, own[:masks]))
    losses, tops = {}, {}
    for first in range(0, len(copies), 32):  # all of a review's logits would not fit in memory
        logits = model(**tokenizer.pad({"input_ids": copies[first : first + 32]}, return_tensors="pt")).logits
        for row, (position, at) in zip(logits, reads[first:]):
            log_probs = row[at].log_softmax(1)
            losses[position] = -log_probs[range(len(at)), [ids[i] for i in at]].mean()
            tops.setdefault(position, tokenizer.convert_ids_to_tokens(log_probs[0].topk(50).indices))
    for position in sorted(losses, key=lambda position: -losses[position])[:50]:
        word = text.original(position)
        passing = [top for top, cosine in zip(tops[position], lexicon.cosines(word, tops[position])) if cosine >= gate]
        if passing and passing[0] != word.lower() and len(text.swaps) < 3:
            text = text.swap(position, match_case(passing[0], word))
    return text.string


for entry in args.sets:
    name, n = entry.split(":")
    # Cost grows with the square of length, so a few texts stand for a set only at even quantiles of it.
    ordered = sorted((row["text"] for row in rows(args.data / TEST_FILES[name])), key=len)
    texts = [ordered[int((index + 0.5) / int(n) * len(ordered))] for index in range(int(n))]
    expected, baseline = timed(lambda: list(map(plain, texts)))  # noqa: B023
    print(
        f"{name}, {n} texts of {sum(len(Text.parse(t)) for t in texts) / len(texts):.0f} words: plain {baseline:.1f} s"
    )
    for spec in args.repairs:
        repair = repair_named(spec)
        repair(["Load it first."])
        found, seconds = timed(lambda: repair(texts))  # noqa: B023
        same = sum(result.text == text for result, text in zip(found, expected))
        print(f"  {spec}: {seconds:.2f} s, {baseline / seconds:.1f} times; same text for {same}", flush=True)
