"""Hold PWWS in fp32 against TextAttack's recorded outcomes, and every win against a plain transformers pipeline."""

import numpy as np
from common import DISTILBERT, arguments, rows
from transformers import pipeline

import unswap

args = arguments(__doc__, recorded=None)
theirs = rows(args.recorded)
texts = [(row["text"], row["label"]) for row in theirs]
audit = unswap.audit(DISTILBERT, texts, attacks=["pwws"], threat="stock", precision="fp32", n=None)
pairs = list(zip(theirs, audit.outcomes))
print("same texts skipped:", all((a["outcome"] == "skipped") == (b.outcome == "wrong") for a, b in pairs))
shared = [b.outcome == "broken" for a, b in pairs if a["outcome"] == "success"]
print(f"broke {sum(shared)} of the {len(shared)} that TextAttack breaks, and {len(audit.wins)} in all")
queries = np.mean([row["queries"] for row in theirs if row["outcome"] != "skipped"])
print(f"mean queries {audit.summary['attacks']['pwws']['mean_queries']:.1f} against {queries:.1f}")
plain = pipeline("text-classification", DISTILBERT)
print(f"{sum(plain(w.adversarial_text)[0]['label'] != w.label for w in audit.wins)} wins flip a plain pipeline")
