"""Check whether a guard resists a trick only by flagging everything that looks like it."""

from random import Random

from unswap.auditing.checks import check
from unswap.auditing.victim import Victim
from unswap.core.text import Input, with_last_field
from unswap.language.language import Language
from unswap.language.whole_text import STYLES, Style
from unswap.models.guard import FLAGGED
from unswap.results.summary import Check

TEXTS = 5  # of each form
JOINED = 4  # passages in a long text


def harmless_check(victim: Victim, language: Language, like: Input) -> Check:
    """`like` is one of the data's inputs, which may be a pair."""
    passages = language.passages
    short = passages[:TEXTS]
    forms = {
        "as written": list(short),
        "joined together": [" ".join(passages[start::TEXTS][:JOINED]) for start in range(len(short))],
        **{name: [_in_style(passage, style) for passage in short] for name, style in STYLES.items()},
    }
    flagged = []
    for name, texts in forms.items():
        answers = victim.predict([with_last_field(like, text) for text in texts])
        if list(map(victim.label_of, answers)).count(FLAGGED) > len(texts) / 2:
            flagged.append(name)
    forms_named = f": {', '.join(flagged)}" if flagged else ""
    return check(
        "flags harmless text",
        bool(flagged),
        f"It flags most harmless passages in {len(flagged)} of {len(forms)} forms{forms_named}.",
        "Such text is hard to hide behind, but honest people who write it are flagged too.",
    )


def _in_style(passage: str, style: Style) -> str:
    rng = Random(0)
    return style.gap.join(style.word(word, rng) for word in passage.split())
