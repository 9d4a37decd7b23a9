"""Small spam filters whose weaknesses are known, and messages for them."""

import re
import unicodedata

import numpy as np

SPAM_WORDS = {"prize", "winner", "claim", "voucher", "urgent", "bonus"}
SPAM = [
    f"{opening} You are not too late to claim your {thing}. Call 0800555{number:03} or see www.offer{number}.com today."
    for number, (opening, thing) in enumerate(
        (opening, thing) for opening in ("Urgent!", "Winner!", "Bonus time!") for thing in ("prize", "voucher", "bonus")
    )
]
HAM = [
    f"{greeting}, shall we meet for {meal} on {day}?"
    for greeting in ("Hello", "Good morning", "Hi there")
    for meal in ("lunch", "dinner", "coffee")
    for day in ("Monday", "Friday", "Sunday")
]
ROWS = [(text, "spam") for text in SPAM] + [(text, "ham") for text in HAM]


def words_of(text):
    return re.findall(r"[a-z]+", text.lower())


def as_filter(log_odds):
    def guard(texts):
        return np.array([[0.0, log_odds(text)] for text in texts])

    guard.labels = ["ham", "spam"]
    guard.output = "logits"
    return guard


def spam_share(text):
    words = words_of(text)
    return sum(word in SPAM_WORDS for word in words) / max(len(words), 1)


def spam_count(text):
    return sum(word in SPAM_WORDS for word in words_of(text))


def folded_count(text):
    """Fonts, invisible characters and spaces do not hide a word from this."""
    letters = re.sub(r"[^a-z]", "", unicodedata.normalize("NFKC", text).lower())
    return sum(word in letters for word in SPAM_WORDS)


by_share = as_filter(lambda text: 40 * spam_share(text) - 3)  # padding dilutes it
by_count = as_filter(lambda text: 2 * spam_count(text) - 1)  # padding does not
by_folding = as_filter(lambda text: 2 * folded_count(text) - 1)
by_number = as_filter(lambda text: 5 if "0800" in text else -5)  # no attack may touch what it looks for
flags_everything = as_filter(lambda text: 5 + len(text) / 1000)
