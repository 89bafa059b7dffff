"""Which columns a site offers, under which names and as which kinds."""

import re
from collections.abc import Iterable, Sequence

from fedpc.errors import InputError
from fedpc.names import locate, loose_key, match_key
from fedpc_sites.boundary.messages import Kind
from fedpc_sites.settings import Code, ColumnChoices, SiteSettings

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ufeff]")
_ROW_NAMES = re.compile(r"|unnamed: \d+|\.\.\.\d+|__index_level_\d+__|row\.?names?")
_IDENTIFIER = re.compile(
    r"(.*[_ .-])?id|mrn|seqn"
    r"|(patient|subject|participant|record|case|sample)[_ .-]?(id|no|nr|number)"
)


class Selection:
    """The site's own settings and the analyst's choices, applied by name.

    The site's own may use a column's local name or the study's, and come first.
    """

    def __init__(self, settings: SiteSettings, shared: ColumnChoices) -> None:
        self._settings, self._shared = settings, shared
        self._renamed = {loose_key(local): name for local, name in settings.rename.items()}
        self._keys = {
            role: [self._keys_of(getattr(choices, role)) for choices in (settings, shared)]
            for role in ColumnChoices.__struct_fields__
        }
        for discrete, continuous in zip(
            self._keys["discrete"], self._keys["continuous"], strict=True
        ):
            if both := discrete & continuous:
                raise InputError(f"{min(both)!r} is declared both discrete and continuous.")

    def study_name(self, name: str) -> str:
        printable = _CONTROL.sub(" ", self._renamed.get(loose_key(name), name))
        return " ".join(printable.split())

    def is_sample_column(self, name: str) -> bool:
        return self._key(name) in self._keys_of(filter(None, [self._settings.sample_column]))

    def is_offered(self, name: str) -> bool:
        key = self._key(name)
        return (
            not self.is_sample_column(name)
            and all(key in used for used in self._keys["use"] if used)
            and all(key not in excluded for excluded in self._keys["exclude"])
        )

    def declared_kind(self, name: str) -> Kind | None:
        key = self._key(name)
        for discrete, continuous in zip(
            self._keys["discrete"], self._keys["continuous"], strict=True
        ):
            if key in discrete | continuous:
                return "discrete" if key in discrete else "continuous"
        return None

    def is_asked_for(self, name: str) -> bool:
        """Tell whether the user named the column, so that it must not pass for an identifier."""
        used = any(self._key(name) in keys for keys in self._keys["use"])
        return used or self.declared_kind(name) is not None

    def is_named_like_identifier(self, name: str) -> bool:
        key = match_key(name)
        named_so = _ROW_NAMES.fullmatch(key) or _IDENTIFIER.fullmatch(key)
        return bool(named_so) and not self.is_asked_for(name)

    def missing_codes(self, name: str) -> list[Code]:
        return [
            code
            for column, codes in self._settings.missing.items()
            if column == "*" or self._key(column) == self._key(name)
            for code in (codes if isinstance(codes, tuple) else (codes,))
        ]

    def check(self, columns: Sequence[str]) -> tuple[str, ...]:
        """Return the analyst's names that the site lacks. A wrong name of its own is an error."""
        settings = self._settings
        known = [*columns, *map(self.study_name, columns)]
        own = (*settings.named(), *settings.rename, *settings.missing.keys() - {"*"})
        locate(own, known, where="its settings")
        keys = self._keys_of(columns)
        return tuple(name for name in self._shared.named() if self._key(name) not in keys)

    def _key(self, name: str) -> str:
        return loose_key(self.study_name(name))

    def _keys_of(self, names: Iterable[str]) -> set[str]:
        return {self._key(name) for name in names}
