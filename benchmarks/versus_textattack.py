"""Time unswap and TextAttack one after the other, on the same texts, model, word vectors and sentence encoder.

--peer is a Python that has TextAttack 0.3.11. Loading is left out on both sides.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from common import DISTILBERT, arguments, rows

import unswap
from unswap.attacks import ATTACKS
from unswap.threats.constraints import Similarity

args = arguments(
    __doc__,
    peer=None,
    model=DISTILBERT,
    attacks=["pwws:200", "textfooler:200"],
    as_shipped=["pwws:2", "textfooler:2"],
)
texts, model, lexicon = rows(args.data / "sst2/validation.jsonl.gz"), unswap.load(args.model), unswap.load_lexicon()


def textattack(recipe, n, padding):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "vectors.npz"), words=lexicon.words, vectors=lexicon.vectors)
        floor = next((c for c in ATTACKS[recipe].constraints if isinstance(c, Similarity) and not c.only_wins), None)
        job = {"recipe": recipe, "model": args.model, "rows": texts[:n], "padding": padding}
        Path(folder, "job.json").write_text(json.dumps(job | {"floor": floor and floor.threshold}))
        subprocess.run([args.peer, Path(__file__).with_name("textattack_driver.py"), folder], check=True)
        return rows(Path(folder, "results.jsonl"))


def line(name, seconds, broken, attacked, queries):
    print(f"  {name:26} {seconds:7.1f} s   broke {broken} of {attacked}   {queries:.0f} queries", flush=True)


for entry in args.attacks:
    recipe, n = entry.split(":")[0], int(entry.split(":")[1])
    print(f"{recipe}, stock limits, first {n} texts")
    theirs = textattack(recipe, n, "longest")
    tried, seconds = [r for r in theirs if r["outcome"] != "Skipped"], sum(r["seconds"] for r in theirs)
    wins = sum(result["outcome"] == "Successful" for result in tried)
    line("TextAttack, padding fixed", seconds, wins, len(tried), np.mean([result["queries"] for result in tried]))
    ours = unswap.audit(model, texts[:n], attacks=[recipe], threat="stock").summary
    own = ours["attacks"][recipe]
    line("unswap", ours["seconds"], own["broken"], own["attacked"] + own["untested"], own["mean_queries"])
    print(f"  {seconds / ours['seconds']:.1f} times as fast as TextAttack with its padding fixed")
    for few in (int(e.split(":")[1]) for e in args.as_shipped if e.startswith(recipe + ":")):
        slower = sum(r["seconds"] for r in textattack(recipe, few, "stock")) / sum(r["seconds"] for r in theirs[:few])
        print(f"  as shipped it is {slower:.1f} times slower again on the first {few} texts:", end=" ")
        print(f"{slower * seconds / ours['seconds']:.0f} times in all")
