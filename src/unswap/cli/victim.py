"""`unswap victim`."""

import json
import sys
from contextlib import redirect_stdout

from typer import Context

from unswap.cli import options as shared
from unswap.errors import InputError


@shared.tunes_repair
def victim(context: Context, model: shared.Model, repair: shared.Repair = None, device: shared.Device = None) -> None:
    """Score texts for another tool, such as TextAttack: a JSON list of texts on each line in, their logits out."""
    from unswap.core.text import check_text
    from unswap.defending import defend
    from unswap.loading import load

    answers = sys.stdout
    with redirect_stdout(sys.stderr):  # a model that prints must not garble the answers
        classifier = load(model, device=device)
        if chosen := shared.repair_from(repair, context.params):
            classifier = defend(classifier, chosen)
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
