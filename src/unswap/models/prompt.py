"""Put a text into a prompt and turn that into tokens, cutting the text if it is too long and never the prompt."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import permutations
from typing import Any

from unswap.core.text import encodable
from unswap.errors import InputError, excerpt
from unswap.models.described import TEXT
from unswap.runtime.causal import Ids


class Prompt:
    """It is tokenized whole, with each of `words` after it, since tokens can merge wherever two parts meet."""

    def __init__(
        self, tokenizer: Any, template: str, words: Sequence[str], *, chat: bool, system: str | None, limit: int
    ) -> None:
        if TEXT not in template:
            raise InputError(f"`prompt` needs {TEXT} where the text goes, and is {excerpt(template)}.")
        if chat and not tokenizer.chat_template:
            raise InputError("This tokenizer has no chat template. Leave `chat` out.")
        if system is not None and not chat:
            raise InputError("`system` is a message of a chat. Without a chat template, write it into `prompt`.")
        self.tokenizer = tokenizer
        self.template = template
        self.words = words
        self.chat = chat
        self.system = system
        self.limit = limit
        self._opening = () if chat else _opening_tokens(tokenizer)  # a chat template writes its own
        self._check_words()

    def written(self, text: str) -> str:
        content = self.template.replace(TEXT, encodable(text))
        if not self.chat:
            return content
        messages = [] if self.system is None else [{"role": "system", "content": self.system}]
        messages.append({"role": "user", "content": content})
        return self.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)

    def sequences(self, text: str) -> list[Ids]:
        """The prompt with each word. They share at least their first token."""
        whole = self._sequences(text)
        return whole if self._fits(whole) else self._sequences(text[: self.visible_length(text)])

    def visible_length(self, text: str) -> int:
        """How many of the text's first characters are read."""

        def is_too_long(length: int) -> bool:
            return not self._fits(self._sequences(text[:length]))

        if not is_too_long(len(text)):
            return len(text)
        return bisect_left(range(len(text)), True, key=is_too_long) - 1

    def _fits(self, sequences: Sequence[Ids]) -> bool:
        return max(map(len, sequences)) <= self.limit

    def _sequences(self, text: str) -> list[Ids]:
        prompt = self.written(text)
        encoded = self.tokenizer([prompt + word for word in self.words], add_special_tokens=False, verbose=False)
        sequences = [(*self._opening, *ids) for ids in encoded["input_ids"]]
        if len({sequence[:1] for sequence in sequences}) > 1:  # an empty text alone, and a token needs one before it
            return [(self.tokenizer.eos_token_id or 0, *sequence) for sequence in sequences]
        return sequences

    def _check_words(self) -> None:
        sequences = self._sequences("")
        if max(map(len, sequences)) >= self.limit:
            raise InputError(f"The prompt leaves a text none of the model's {self.limit} tokens.")
        for (word, own), (other, others) in permutations(zip(self.words, sequences), 2):
            if others[: len(own)] == own:
                raise InputError(
                    f"The tokens of {other!r} start with those of {word!r}, so it could never be the likelier. "
                    "Choose another label word."
                )


def _opening_tokens(tokenizer: Any) -> Ids:
    """Those that the tokenizer puts before a text. Any that it puts after one would end the prompt."""
    encoded = tokenizer("a", return_special_tokens_mask=True)
    return tuple(encoded["input_ids"][: encoded["special_tokens_mask"].index(0)])
