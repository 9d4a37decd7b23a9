"""Run one of TextAttack's own recipes, inside TextAttack's environment. versus_textattack.py starts it.

The recipes download word vectors and the Universal Sentence Encoder; here they get unswap's vectors and
all-MiniLM-L6-v2 in their place, so that both sides search the same space.
"""

import json
import os
import sys
import time
from pathlib import Path

import nltk
import numpy as np
import torch
from huggingface_hub import hf_hub_download
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

folder = Path(sys.argv[1])
job = json.loads((folder / "job.json").read_text())
# NLTK's data must be installed already: these lines keep TextAttack from downloading it at every start.
os.environ["TA_CACHE_DIR"] = str(folder)
(folder / "post_install_check_3").touch()
nltk.download = lambda *_, **__: True

from textattack import attack_recipes, shared  # noqa: E402
from textattack.constraints.semantics import sentence_encoders  # noqa: E402
from textattack.models.wrappers import HuggingFaceModelWrapper  # noqa: E402

RECIPES = {
    "pwws": attack_recipes.PWWSRen2019,
    "textfooler": attack_recipes.TextFoolerJin2019,
    "deepwordbug": attack_recipes.DeepWordBugGao2018,
    "bae": attack_recipes.BAEGarg2019,
    "bert-attack": attack_recipes.BERTAttackLi2020,
}
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


class Unpadded(HuggingFaceModelWrapper):
    def __call__(self, texts):
        with torch.no_grad():
            return self.model(**self.tokenizer(texts, padding=True, truncation=True, return_tensors="pt")).logits


class MiniLM(sentence_encoders.SentenceEncoder):
    def __init__(self, replaced):
        kept = ("compare_against_original", "window_size", "skip_text_shorter_than_window")
        settings = {name: getattr(replaced, name) for name in kept}
        super().__init__(threshold=job["floor"] or replaced.threshold, metric="cosine", **settings)
        self.network, self.tokenizer = AutoModel.from_pretrained(MINILM), AutoTokenizer.from_pretrained(MINILM)

    def encode(self, sentences):
        distinct = sorted(set(sentences))  # in TextAttack's favour: it repeats the reference for each candidate
        inputs = self.tokenizer(distinct, padding=True, truncation=True, return_tensors="pt")
        with torch.no_grad():
            sums = (self.network(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1)
        return sums[[distinct.index(sentence) for sentence in sentences]]


class NeighbourTable(dict):
    """TextAttack downloads this table, so its rows are made before the clock starts."""

    def __init__(self, vectors, rows):
        self.vectors = torch.from_numpy(vectors)
        for part in torch.tensor(sorted(rows)).split(256):
            self.update(zip(part.tolist(), (self.vectors[part] @ self.vectors.T).topk(51).indices.tolist()))

    def __missing__(self, row):
        return (self.vectors @ self.vectors[row]).topk(51).indices.tolist()


stored = np.load(folder / "vectors.npz")
words, vectors = stored["words"].tolist(), stored["vectors"]
index = {word: row for row, word in enumerate(words)}
used = {index.get(word.lower(), 0) for row in job["rows"] for word in shared.AttackedText(row["text"]).words}
embedding = shared.WordEmbedding(vectors, index, dict(enumerate(words)), NeighbourTable(vectors, used))
shared.utils.GLOBAL_OBJECTS["textattack_counterfitted_GLOVE_embedding"] = embedding

model = AutoModelForSequenceClassification.from_pretrained(job["model"])
victim = (Unpadded if job["padding"] == "longest" else HuggingFaceModelWrapper)(
    model, AutoTokenizer.from_pretrained(job["model"])
)
bert = Path(hf_hub_download("google-bert/bert-base-uncased", "config.json")).parent
(folder / "bert-base-uncased").symlink_to(bert)  # the name that the recipes ask for
os.chdir(folder)
attack = RECIPES[job["recipe"]].build(victim)
attack.constraints = [
    MiniLM(limit) if isinstance(limit, sentence_encoders.UniversalSentenceEncoder) else limit
    for limit in attack.constraints
]
attack.attack("good", 1)  # loads whatever is loaded on first use
shared.utils.set_seed(765)
with (folder / "results.jsonl").open("w") as out:
    for row in job["rows"]:
        start = time.perf_counter()
        result = attack.attack(row["text"], row["label"])
        outcome = type(result).__name__.removesuffix("AttackResult")
        record = {"outcome": outcome, "queries": result.num_queries, "seconds": time.perf_counter() - start}
        out.write(json.dumps(record) + "\n")
