"""The options with which a command, or its function, tunes a repair that it is given by name or folder."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from unswap.errors import InputError
from unswap.repairs import open_repair, settings_of
from unswap.repairs.repair import Repair

# What the repairs themselves call these options.
SETTINGS = {"max_edits": "n", "repair_lexicon": "lexicon", "repair_masked_lm": "model", "repair_precision": "precision"}


@dataclass(frozen=True, kw_only=True)
class RepairOptions:
    """None leaves the repair's own default."""

    threshold: float | None = None
    every: int | None = None
    alpha: float | None = None
    max_edits: int | None = None
    repair_lexicon: str | Path | None = None
    repair_masked_lm: str | None = None
    repair_precision: str | None = None

    def open(self, repair: str | Path | Repair, masked_lm: str | None = None, **of_the_job: Any) -> Repair:
        """`masked_lm` and `of_the_job` (precision, device, language) hold unless this object has its own."""
        if not isinstance(repair, str | Path):
            self.refuse_any()
            return repair
        known = settings_of(str(repair))  # the decoder has no precision or device
        settings = {name: value for name, value in _given(of_the_job).items() if name in known}
        for option, value in _given(asdict(self)).items():
            settings[SETTINGS.get(option, option)] = value
        if self.repair_lexicon:
            settings["lexicon"] = Path(self.repair_lexicon).resolve()  # Ray's workers start in another folder
        return open_repair(repair, self.repair_masked_lm or masked_lm, **settings)

    def refuse_any(self) -> None:
        """For when there is no repair to tune."""
        for option in _given(asdict(self)):
            flag = "--" + option.replace("_", "-")
            raise InputError(f"{flag} is a setting of a repair. Name one with --repair, or leave it out.")


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
