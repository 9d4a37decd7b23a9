"""`unswap victim`."""

import json
import sys
from contextlib import redirect_stdout
from typing import Annotated

from typer import Option

from unswap.cli import options as shared
from unswap.errors import InputError, choose


def victim(
    model: shared.Model,
    repair: Annotated[str | None, Option(help="Defend the model with mask-defense.")] = None,
    every: shared.Every = None,
    masked_lm: shared.MaskedLM = None,
    device: shared.Device = None,
) -> None:
    """Score texts for another tool, such as TextAttack: a JSON list of texts on each line in, their logits out."""
    from unswap.defending import defend
    from unswap.models.load import load
    from unswap.repairs import REPAIRS
    from unswap.text import check_text

    answers = sys.stdout
    with redirect_stdout(sys.stderr):  # a model that prints must not garble the answers
        classifier = load(model, device=device)
        if repair:
            settings = shared.present(every=every, model=masked_lm, device=device)
            classifier = defend(classifier, choose("repair", repair, REPAIRS)(**settings))
        for line in sys.stdin.buffer:
            try:
                texts = json.loads(line)
            except ValueError:
                texts = None
            if not isinstance(texts, list):
                raise InputError(f"Each line must be a JSON list of texts or of pairs, not {line[:40]!r}.")
            texts = [tuple(text) if isinstance(text, list) and len(text) == 2 else text for text in texts]
            for text in texts:
                check_text(text)
            answers.write(json.dumps(classifier.logits(texts).tolist()) + "\n")
            answers.flush()
