"""What a bundle says about itself."""

import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError

from hedgerow.contracts import Frozen, InputError, Problem
from hedgerow.data.cache import digest
from hedgerow.results.latency import Provenance
from hedgerow.results.measures import OperatingPoint

FILE = "manifest.json"
FORMAT = 1
LEVELS = (0, 0.001, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 0.999, 1)


class Spread(Frozen):
    """One numeric feature over the training rows. Without any value, it has no quantiles."""

    missing: float
    """The share of rows."""
    quantiles: tuple[float, ...]
    benign_quantiles: tuple[float, ...]


class Original(Frozen):
    """The float32 bundle from which an int8 one was made."""

    mcc: float
    size_bytes: int


class Manifest(Frozen):
    format: Literal[1] = 1
    problem: Problem
    """The features in the order of the input's columns, the categories' codes, and the classes."""
    feature_set: str | None
    window: float | None
    """The seconds after which the training flows were cut, if that is known."""
    scaled: bool
    """Whether the dataset's values were already scaled, so that raw flows will not do."""
    threshold: float | None
    """The detector's own, if it has one. The model's decisions already apply it."""
    operating_points: tuple[OperatingPoint, ...]
    """Thresholds on the sum of the attack scores, for set rates of false alarms."""
    levels: tuple[float, ...] = LEVELS
    """At which the quantiles are taken."""
    spreads: dict[str, Spread]
    holds_training_rows: bool
    """Whether the model itself does. The bundle's sample rows are always made up."""
    provenance: Provenance
    original: Original | None = None
    files: dict[str, str]
    """The SHA-256 of each other file."""

    @property
    def simulated(self) -> bool:
        return self.provenance.data.simulated

    def text(self) -> str:
        """With a checksum of its values, which outlasts a change of line endings."""
        fields = self.model_dump(mode="json")
        return json.dumps(fields | {"checksum": digest(fields)}) + "\n"

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / FILE
        again = "Copy the bundle again, or export it again."
        try:
            fields: dict[str, Any] = json.loads(path.read_bytes())
            newer = fields["format"] > FORMAT
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(
                f"{folder} is not a bundle: give a folder with a {FILE}, from `hedgerow export`."
            ) from None
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is cut short, or is not a bundle's. {again}") from None
        if newer:
            raise InputError(f"{folder} is in a newer format. Upgrade Hedgerow to read it.")
        if fields.pop("checksum", None) != digest(fields):
            raise InputError(f"{path} has been altered. {again}")
        try:
            return cls.model_validate(fields)
        except ValidationError:
            raise InputError(
                f"{folder} is from another version of Hedgerow. Use the same one for both."
            ) from None
