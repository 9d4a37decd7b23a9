"""The decoder beside SymSpell: disguises that people wrote, clean texts, a toxicity model's detections, and speed.

It needs `symspellpy`. --split tune takes the rows on which the decoder's settings were chosen. A repair with a model
reads at most --few texts of each clean set.
"""

import json
import re
import statistics
import time
import unicodedata
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from random import Random

from common import arguments, repair_named, rows, share
from rapidfuzz.distance import Indel
from symspellpy import SymSpell, Verbosity

import unswap
from unswap.files import write_json
from unswap.results.figures import interval

DETECTOR = "unitary/toxic-bert"
CUTOFF = 0.5
DISGUISED = ("noisyhate", "hatecheck")
FLAGGED_LABELS = ("spam", "offensive")
TIMINGS = 5

args = arguments(
    __doc__,
    parts=["words", "clean", "detections", "pooled", "speed"],
    repairs=["decode", "symspell"],
    split="report",
    n=1000,
    few=200,
    out=Path("runs/decoder"),
)
PART = "test" if args.split == "report" else "train"
CLEAN = {
    "news": f"ag_news/{PART}",
    "film reviews": f"sst2/{PART}",
    "shop reviews": f"yelp/{PART}",
    "mail": f"guards/enron_spam/{PART}",
    "SMS": f"guards/sms_spam/{PART}",
    "tweets": "disguised/innocent_tweets" if args.split == "report" else "guards/offensive/train",
}
SHORT = ("film reviews", "SMS", "tweets")


@cache
def symspell():
    speller = SymSpell(max_dictionary_edit_distance=2)
    speller.load_dictionary(files("symspellpy") / "frequency_dictionary_en_82_765.txt", 0, 1)
    return speller


def respelt(word):
    word = re.sub(r"(.)\1{2,}", r"\1\1", word)
    return symspell().lookup(word, Verbosity.TOP, include_unknown=True, transfer_casing=True)[0].term


def spelling_repair(remembers=False):
    """SymSpell word by word, after folding Unicode and cutting repeats. It leaves numbers alone."""
    look_up = cache(respelt) if remembers else respelt

    def repair(text):
        folded = "".join(sign for sign in unicodedata.normalize("NFKD", text) if not unicodedata.combining(sign))
        return re.sub(r"[\w@$']+", lambda word: word[0] if word[0].isdigit() else look_up(word[0]), folded)

    return lambda texts: [unswap.Repaired(repair(text), []) for text in texts]


@cache
def repair_for(name):
    return spelling_repair(remembers=True) if name == "symspell" else repair_named(name)


def pairs(name):
    return [row for row in rows(args.data / f"disguised/{name}.jsonl.gz") if row["split"] == args.split]


@cache
def repaired_pairs(repair, name):
    return [result.text for result in repair_for(repair)([row["adversarial"] for row in pairs(name)])]


@cache
def clean_texts(name):
    found = rows(args.data / f"{CLEAN[name]}.jsonl.gz")
    texts = list(dict.fromkeys(row["text"] for row in found if row.get("label") not in FLAGGED_LABELS))
    return Random(0).sample(texts, min(args.n, len(texts)))


def words_of(text):
    return [word.lower().strip(".,!?\"'") for word in text.split()]


def lost(original, changed):
    """The positions of the words of `original` that `changed` lacks."""
    edits = Indel.editops(words_of(original), words_of(changed))
    return {edit.src_pos for edit in edits if edit.tag == "delete"}


def small_share(count, total):
    low, high = interval(count, total)
    return f"{count / total:.2%} ({low:.2%} to {high:.2%}, n={total})"


def words(repair):
    for name in DISGUISED:
        by_kind = {}
        for row, text in zip(pairs(name), repaired_pairs(repair, name)):
            still_lost = lost(row["original"], text)
            restored = [position not in still_lost for position in lost(row["original"], row["adversarial"])]
            by_kind.setdefault(row.get("kind"), []).extend(restored)
        print(f"{repair}, {name}: restored {share(flag for own in by_kind.values() for flag in own)}")
        for kind in sorted(filter(None, by_kind)):
            print(f"  {kind}: {share(by_kind[kind])}")


def clean(repair):
    for name in CLEAN:
        texts = clean_texts(name)[: args.n if repair in ("decode", "symspell") else args.few]
        results = repair_for(repair)(texts)
        changed = sum(len(lost(text, result.text)) for text, result in zip(texts, results))
        line = f"{repair}, {name}: words changed {small_share(changed, sum(len(text.split()) for text in texts))}"
        if repair != "symspell":
            line += f"; suspected {small_share(sum(result.suspicion > 0.5 for result in results), len(texts))}"
        print(line, flush=True)


def toxicity(texts):
    """Each text's score, from the file of those that are known or else from the model."""
    path = args.out / "toxicity.json"
    known = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    new = sorted(set(texts) - set(known), key=len)
    if new:
        for text, labels in zip(new, detector()(new, batch_size=16)):
            known[text] = next(label["score"] for label in labels if label["label"] == "toxic")
        write_json(path, known)
    return [known[text] for text in texts]


@cache
def detector():
    from transformers import pipeline

    return pipeline("text-classification", DETECTOR, top_k=None, function_to_apply="sigmoid", truncation=True)


def detections(repair):
    """Those that a disguise costs and the repair gets back, and those that survive it and the repair loses."""
    for name in DISGUISED:
        before = toxicity([row["original"] for row in pairs(name)])
        disguised = toxicity([row["adversarial"] for row in pairs(name)])
        after = toxicity(repaired_pairs(repair, name))
        caught = [(middle, last) for first, middle, last in zip(before, disguised, after) if first > CUTOFF]
        back = share(last > CUTOFF for middle, last in caught if middle <= CUTOFF)
        newly_lost = share(last <= CUTOFF for middle, last in caught if middle > CUTOFF)
        print(f"{repair}, {name}: detections got back {back}; newly lost {newly_lost}", flush=True)


def pooled(repair):
    """The same, and the false alarms on harmless tweets, with the repair in front of the detector."""
    if not getattr(repair_for(repair), "pooled", False):
        return
    guard = unswap.pipeline(unswap.defend(DETECTOR, repair_for(repair), guard="toxic"))

    def flags(texts):
        answers = guard(texts, top_k=None)
        return [any(own["label"] == "toxic" and own["score"] > CUTOFF for own in labels) for labels in answers]

    for name in DISGUISED:
        originals = toxicity([row["original"] for row in pairs(name)])
        disguised = [row["adversarial"] for row in pairs(name)]
        scores = zip(disguised, originals, toxicity(disguised))
        missed = [text for text, first, middle in scores if first > CUTOFF >= middle]
        print(f"{repair}, pooled, {name}: detections got back {share(flags(missed))}", flush=True)
    tweets = rows(args.data / f"guards/offensive/{PART}.jsonl.gz")
    harmless = [row["text"] for row in tweets if row["label"] not in FLAGGED_LABELS][: 2 * args.few]
    before = share(score > CUTOFF for score in toxicity(harmless))
    print(f"{repair}, pooled: false alarms on tweets go from {before} to {share(flags(harmless))}", flush=True)


def texts_a_second(make, texts):
    """The median over new repairs, each of which has met no word before."""
    rates = []
    for _ in range(TIMINGS):
        repair = make()
        start = time.process_time()
        repair(texts)
        rates.append(len(texts) / (time.process_time() - start))
    return f"{statistics.median(rates):,.0f} ({min(rates):,.0f} to {max(rates):,.0f})"


def speed():
    makers = {
        "decode": unswap.Decoder,
        "symspell": spelling_repair,
        "symspell with a cache of words": partial(spelling_repair, remembers=True),
    }
    sets = {name: clean_texts(name) for name in SHORT}
    sets["disguised"] = list({row["adversarial"] for name in DISGUISED for row in pairs(name)})
    for repair, make in makers.items():
        for texts in sets.values():  # builds the word lists
            make()(texts)
        for name, texts in sets.items():
            mean_words = statistics.fmean(len(text.split()) for text in texts)
            print(f"{repair}, {name} ({mean_words:.0f} words): {texts_a_second(make, texts)} texts a second")


for part in words, clean, detections, pooled:
    for repair_name in args.repairs if part.__name__ in args.parts else ():
        part(repair_name)
if "speed" in args.parts:
    speed()
