"""What an unfinished hardening keeps, so that the same command can resume it."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unswap.defenses.saved import read_defenses, write_defenses
from unswap.errors import InputError
from unswap.files import write_json
from unswap.hardening.candidate import Candidate
from unswap.results.settings import digest


@dataclass(frozen=True)
class Workspace:
    """Each step has a folder named after all that it depends on. So a step with other inputs is never reused."""

    folder: Path

    def step(self, name: str, *inputs: Any) -> "Workspace":
        """It also depends on all that this one does. `inputs` are JSON."""
        return Workspace(self.folder / f"{name}-{digest(inputs)[:10]}")

    def kept(self, name: str, work: Callable[[], Any]) -> Any:
        """The JSON that `work` gives, or gave in an earlier run."""
        path = self.folder / f"{name}.json"
        if not path.exists():
            write_json(path, work())
        try:
            return json.loads(path.read_bytes())
        except ValueError:
            raise InputError(f"{path} is damaged. Delete it, and run the same command again.") from None

    def fitted(self, name: str, fit: Callable[[], list[Candidate]]) -> list[Candidate]:
        """Always as read back, so that what is measured is what a saved model will do."""
        files = self.folder / name

        def fit_and_store() -> list[Any]:
            candidates = fit()
            shutil.rmtree(files, ignore_errors=True)
            return [
                {"name": candidate.name, "defenses": write_defenses(candidate.defenses, files / str(place))}
                for place, candidate in enumerate(candidates)
            ]

        return [
            Candidate(entry["name"], read_defenses(entry["defenses"], files / str(place)))
            for place, entry in enumerate(self.kept(name, fit_and_store))
        ]
