"""Ask the masked language model how well other words would fit in a text. One pass answers for all of its words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from unswap.core.engine import Request, Search
from unswap.core.text import Edit, Text
from unswap.models.masked_lm import Guess, MaskedLM, Question
from unswap.models.passages import Span


def log_probabilities(model: MaskedLM, text: Text, edits: Sequence[Edit]) -> Search[dict[Edit, float]]:
    """Of each new word's first token, where the model reads the old word. So it also tells the old word's sense."""
    by_span: dict[Span, list[Edit]] = defaultdict(list)
    for edit in edits:
        by_span[edit.start, edit.end].append(edit)
    choices = {span: tuple(model.reader.tokens(edit.new)[0] for edit in own) for span, own in by_span.items()}
    found = dict.fromkeys(edits, float("-inf"))  # for a word that the model cannot be asked about
    for span, guess in (yield from _ask(model, text, choices)).items():
        found.update(zip(by_span[span], guess.log_probs[0].tolist()))
    return found


def _ask(model: MaskedLM, text: Text, choices: Mapping[Span, tuple[int, ...]]) -> Search[dict[Span, Guess]]:
    spans = sorted(choices)
    (pieces,) = model.reader.pieces([text.source])
    passages = [tuple(spans[index] for index in group) for group in pieces.groups(dict(enumerate(spans)))]
    questions = [
        Question(text.source, passage, "nothing", choices=tuple(choices[span] for span in passage))
        for passage in passages
    ]
    answers = yield Request(model.ask, questions)
    return {span: guess for passage, guesses in zip(passages, answers) for span, guess in zip(passage, guesses)}
