"""A scikit-learn spam filter, trained as it is imported. As a MODEL it is examples.spam_filter:model."""

import csv
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

with Path(__file__).with_name("messages.csv").open(newline="") as stream:
    rows = [row for row in csv.DictReader(stream) if row["split"] == "train"]

model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10))
model.fit([row["text"] for row in rows], [row["label"] for row in rows])
