"""Write a spaCy model's word vectors as GloVe text, for `unswap lexicon build --vectors`."""

import sys
from pathlib import Path

import spacy

model, out = sys.argv[1:]
vocabulary = spacy.load(model).vocab
words = {}
for key, row in vocabulary.vectors.key2row.items():
    words.setdefault(row, vocabulary.strings[key])
with Path(out).open("w", encoding="utf-8") as lines:
    for row, word in sorted(words.items()):
        if word.replace("-", "").replace("'", "").isalpha():
            lines.write(" ".join([word, *(f"{value:.4g}" for value in vocabulary.vectors.data[row].tolist())]) + "\n")
