"""How much the server accepts, and how long it waits."""

from dataclasses import asdict, dataclass

from unswap.core.text import MAX_CHARACTERS
from unswap.errors import InputError


@dataclass(frozen=True, kw_only=True)
class ServerLimits:
    max_body: int = 2_000_000  # bytes
    max_characters: int = 20_000  # in a text
    max_texts: int = 256  # in a request
    max_queue: int = 512  # places
    read_timeout: float = 30  # seconds for a client to send a request, or to take an answer
    model_timeout: float = 30  # seconds for a batch, before the model counts as stuck

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not value > 0:
                raise InputError(f"--{name.replace('_', '-')} must be above 0, not {value}.")
        if self.max_characters > MAX_CHARACTERS:
            raise InputError(f"--max-characters can be at most {MAX_CHARACTERS:,}, not {self.max_characters:,}.")
