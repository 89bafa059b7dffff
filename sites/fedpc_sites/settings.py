"""How a site reads its files: the options of the command line, or the same keys in TOML."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta, Struct

from fedpc.base.errors import InputError
from fedpc.base.files import StrPath, read_text

Names = tuple[str, ...]
Code = str | float


class ColumnChoices(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Which columns to use, and as what. `follow_up` maps events to times, or lists EVENT=TIME."""

    use: Names = ()
    exclude: Names = ()
    discrete: Names = ()
    continuous: Names = ()
    real: Names = ()
    randomised: Names = ()
    follow_up: dict[str, str] | Names | str = ()

    @property
    def events(self) -> dict[str, str]:
        """Each event, and the column that says how long it was watched for."""
        if isinstance(given := self.follow_up, dict):
            return given
        pairs = [it.partition("=") for it in ([given] if isinstance(given, str) else given)]
        if not all(event.strip() and time.strip() for event, _, time in pairs):
            raise InputError("--follow-up takes EVENT=TIME, as in died=days.")
        return {event.strip(): time.strip() for event, _, time in pairs}

    def by_option(self) -> dict[str, Names]:
        chosen = {key: getattr(self, key) for key in ColumnChoices.__struct_fields__}
        return chosen | {"follow_up": tuple(self.events)}

    def named(self) -> Names:
        return sum(self.by_option().values(), ())


class SiteSettings(ColumnChoices, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """All that can differ between sites. See input.md, dictionary.md and fmri.md in docs/."""

    # Columns
    rename: dict[str, str] = {}
    missing: dict[str, Code | tuple[Code, ...]] = {}
    # How the columns map onto a study's dictionary
    levels: dict[str, dict[str, Code]] = {}
    units: dict[str, str | Annotated[float, Meta(gt=0)]] = {}
    out_of_range: dict[str, Literal["keep", "missing"]] = {}
    absent: Names = ()
    # How the rows were collected
    cluster: str | None = None
    weights: str | None = None
    imputation: str | None = None
    rows_are: Literal["independent", "serial"] | None = None
    # Files
    names: Names = ()
    header: bool | None = None
    delimiter: Annotated[str, Meta(pattern=r"^([\t -!#-~]|tab|space)$")] | None = None
    decimal: Literal[".", ","] | None = None
    skip_rows: Annotated[int, Meta(ge=0)] | None = None
    encoding: str | None = None
    sheet: str | None = None
    array: str | None = None
    transpose: bool = False
    # The number of rows behind a correlation or covariance matrix
    rows: Annotated[int, Meta(ge=1)] | None = None
    # Samples
    pattern: str | None = None
    skip_unreadable: bool = False
    sample_column: str | None = None
    sample_length: Annotated[int, Meta(ge=1)] | None = None
    one_row_per: str | None = None
    participants: str | None = None
    # fMRI images
    parcellation: str | None = None
    cache: str | None = None
    # Cleaning of fMRI series
    confounds: Names = ()
    confounds_folder: str | None = None
    global_signal: bool = False
    censor: Annotated[float, Meta(gt=0)] | None = None
    detrend: bool = False
    band_pass: tuple[float, float] | None = None
    repetition_time: Annotated[float, Meta(gt=0)] | None = None

    def __post_init__(self) -> None:
        # An actor has a working directory and a home of its own.
        for key in ("participants", "parcellation", "cache", "confounds_folder"):
            if path := getattr(self, key):
                msgspec.structs.force_setattr(self, key, str(Path(path).expanduser().absolute()))
        if self.band_pass and not 0 <= self.band_pass[0] < self.band_pass[1]:
            raise InputError("--band-pass takes two frequencies in Hz, the lower one first")
        if self.sample_column and self.sample_length:
            raise InputError("Give --sample-column or --sample-length, not both")
        if self.cluster and self.rows_are:
            raise InputError("Give --cluster or --rows-are, not both")
        for local, name in self.rename.items():
            if not name.strip():
                raise InputError(f"`rename` gives {local!r} no name. To drop it, use `exclude`")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(f"--encoding: there is no encoding {self.encoding!r}") from None

    @classmethod
    def of(cls, options: Mapping[str, Any], *, where: str = "Bad option") -> Self:
        """Build settings from plain values, or raise an `InputError` that names the key."""
        plain = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in options.items()}
        try:
            return msgspec.convert(plain, cls)
        except msgspec.ValidationError as error:
            raise InputError(f"{where}: {error}.") from None

    @classmethod
    def read(cls, path: StrPath) -> Self:
        """Read a TOML file, or raise an `InputError` that names the line or the key."""
        try:
            return msgspec.toml.decode(read_text(path), type=cls)
        except msgspec.DecodeError as error:
            raise InputError(f"Settings file {os.fspath(path)!r}: {error}.") from None

    def over(self, other: "SiteSettings") -> "SiteSettings":
        """Fill in the keys not set here from other settings. Exclusions and codes add up."""
        unset = SiteSettings()
        own = {
            key: getattr(self, key)
            for key in self.__struct_fields__
            if getattr(self, key) != getattr(unset, key)
        }
        own |= {"exclude": self.exclude + other.exclude, "missing": other.missing | self.missing}
        return msgspec.structs.replace(other, **own)

    def split(self) -> tuple["SiteSettings", ColumnChoices]:
        """Return the settings without their choices of columns, and those choices."""
        choices = {key: getattr(self, key) for key in ColumnChoices.__struct_fields__}
        rest = msgspec.structs.replace(self, **dict.fromkeys(choices, ()))
        return rest, ColumnChoices(**choices)
