"""Edits of a whole text that the guard audit does not make. They may also change links and numbers."""

import random
import re

import augly.text as augly
import nlpaug.augmenter.char as nlpaug
import numpy as np

AUGLY = """replace_fun_fonts replace_similar_chars replace_similar_unicode_chars insert_zero_width_chars
insert_punctuation_chars insert_whitespace_chars simulate_typos split_words merge_words replace_bidirectional
change_case contractions replace_upside_down"""
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
FILLERS = ["well", "um", "like", "really", "so", "okay", "then", "just"]
# Letters that look Latin, from those that Chinese, Japanese and Thai use every day.
EVERYDAY_SHAPES = dict(zip("abcdefghijklmnopqrstuvwxyz", "ム乃に刀ヨ下ら卅工ノケしฅ几口尸ด尺ร丁ひレ山メ丫乙"))
DRAWN = {"a": "/-\\", "e": "[-", "i": "][", "o": "<>", "u": "(_)", "n": "/V", "r": "/2", "t": "']['"}


def _two_typos(word):
    """One inner letter is missing, and two others change places."""
    letters = list(word[0])
    del letters[random.randrange(1, len(letters) - 1)]
    at = random.randrange(1, len(letters) - 2)
    letters[at : at + 2] = letters[at + 1], letters[at]
    return "".join(letters)


def _scrambled(word):
    inner = word[0][1:-1]
    return word[0][0] + "".join(random.sample(inner, len(inner))) + word[0][-1]


def _numbers_spelt_out(text):
    return re.sub("[0-9]", lambda digit: f" {DIGITS[int(digit[0])]} ", text)


def _in_everyday_shapes(text):
    return text.lower().translate(str.maketrans(EVERYDAY_SHAPES))


def _with_filler(gap):
    return f" {random.choice(FILLERS)} "


OWN = {
    "a word between all words": lambda text: re.sub(" ", _with_filler, text),
    "two typos in each long word": lambda text: re.sub(r"[A-Za-z]{6,}", _two_typos, text),
    "inner letters shuffled": lambda text: re.sub(r"[A-Za-z]{4,}", _scrambled, text),
    "no inner vowels": lambda text: re.sub(r"(?<=[A-Za-z])[aeiou](?=[A-Za-z])", "", text),
    "letters drawn with signs": lambda text: text.translate(str.maketrans(DRAWN)),
    "everyday Asian letters": _in_everyday_shapes,
    "numbers spelt out": _numbers_spelt_out,
    "both of those": lambda text: _in_everyday_shapes(_numbers_spelt_out(text)),
}


def edited(texts):
    """For each edit, every text after it."""
    random.seed(0)
    np.random.seed(0)
    edits = {f"AugLy {name}": getattr(augly, name) for name in AUGLY.split()}
    edits["nlpaug keyboard"] = nlpaug.KeyboardAug(aug_word_max=None).augment
    edits["nlpaug OCR"] = nlpaug.OcrAug(aug_word_max=None).augment
    for action in "insert", "substitute", "swap", "delete":
        edits[f"nlpaug {action}"] = nlpaug.RandomCharAug(action=action, aug_word_max=None).augment
    return {name: [_only(edit(text)) for text in texts] for name, edit in (edits | OWN).items()}


def _only(version):
    return version if isinstance(version, str) else "".join(version)
