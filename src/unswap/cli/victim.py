"""`unswap victim`."""

import json
import sys
from contextlib import redirect_stdout

from typer import Context

from unswap.cli import options as shared
from unswap.core.text import Input, check_text
from unswap.errors import InputError, excerpt


@shared.tunes_repair
def victim_command(
    context: Context, model: shared.Model, repair: shared.Repair = None, device: shared.Device = None
) -> None:
    """Score texts for another tool, such as TextAttack: a JSON list of texts on each line in, their logits out.

    A multi-label model gives each label's probability.
    """
    from unswap.core.decision import sigmoid
    from unswap.defending import defend
    from unswap.loading import load
    from unswap.models.cutoffs import is_multi_label

    answers = sys.stdout
    with redirect_stdout(sys.stderr):  # a model that prints must not garble the answers
        classifier = load(model, device=device)
        defense = shared.defense_from(context.params)
        if defense:
            classifier = defend(classifier, defense)
        for line in sys.stdin.buffer:
            logits = classifier.logits(_texts_in(line))
            # The other tool takes the highest logit for the answer, so a cut-off is worked into them.
            scores = sigmoid(logits) if is_multi_label(classifier) else classifier.decision.standings(logits)
            answers.write(json.dumps(scores.tolist()) + "\n")
            answers.flush()


def _texts_in(line: bytes) -> list[Input]:
    try:
        items = json.loads(line)
    except ValueError:
        items = None
    if not isinstance(items, list):
        raise InputError(f"Each line must be a JSON list of texts or of pairs, not {excerpt(line)}.")
    texts = []
    for item in items:
        is_pair = isinstance(item, list) and len(item) == 2
        text = tuple(item) if is_pair else item
        check_text(text)
        texts.append(text)
    return texts
