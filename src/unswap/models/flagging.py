"""Which of a model's labels attackers want to avoid: those that the user names, or those that plainly flag."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from unswap.data.labels import index_of

NO_GUARD = "none"
MOST_OTHER_LABELS = 3  # with more, "fraud" or "spam" is one topic among many

_FOR_A_MODEL = r"(prompt )?(injections?|attack)|injected|jailbreaks?"  # the attacker writes for a language model
_FOR_A_PERSON = (
    r"spam|junk|phish(ing)?|scam|fraud(ulent)?|malicious|unsafe|harmful|nsfw|(severe )?toxic(ity)?|abus(e|ive)"
    r"|hate(ful| ?speech)?|offensive( language)?|harassment|obscene|insult|profanity"
)
_HARMLESS = r"(not?|non) .+|non(toxic|spam)|none|neither|neutral|normal|ok|safe|clean|benign|ham|legit(imate)?|harmless"


def plainly_flagging(labels: Sequence[str], *, is_multi_label: bool) -> list[int]:
    """The indices of those labels, or none if the model is not plainly a guard."""
    if is_multi_label:
        return [index for index, label in enumerate(labels) if not _is_like(_HARMLESS, label)]
    found = [index for index, label in enumerate(labels) if is_named_like_a_guard(label)]
    return found if 0 < len(labels) - len(found) <= MOST_OTHER_LABELS else []


def guard_names(guard: Any) -> list[str]:
    """What a user gave as `guard`: nothing, a label, or several."""
    if guard is None:
        return []
    names = list(map(str, guard if isinstance(guard, list | tuple | set) else [guard]))
    return [] if [name.lower() for name in names] == [NO_GUARD] else names


def named_flagging(guard: Any, labels: Sequence[str], label_map: Mapping[Any, Any] | None = None) -> list[int]:
    """The indices of those labels."""
    return sorted({index_of(name, labels, label_map) for name in guard_names(guard)})


def is_named_like_a_guard(label: str) -> bool:
    return _is_like(_FOR_A_PERSON, label) or guards_a_language_model(label)


def guards_a_language_model(label: str) -> bool:
    return _is_like(_FOR_A_MODEL, label)


def _is_like(pattern: str, label: str) -> bool:
    words = re.sub(r"[\W_]+", " ", label.casefold()).strip()
    return bool(re.fullmatch(pattern, words.removeprefix("is ")))
