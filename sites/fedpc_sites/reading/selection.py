"""Which columns a site offers, under which names and as which kinds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from fedpc.base.errors import InputError
from fedpc.base.names import locate, loose_key, match_key, printable
from fedpc.knowledge.dictionary import Dictionary, Entry
from fedpc_sites.boundary.messages import Kind
from fedpc_sites.reading.missing_codes import IDENTIFIER
from fedpc_sites.reading.tables.headers_and_footers import names_rows
from fedpc_sites.settings import Code, ColumnChoices, SiteSettings

Value = TypeVar("Value")


class Selection:
    """The site's own settings, the analyst's choices and the study's dictionary, applied by name.

    The site's own may use a column's local name or the study's, and come first.
    """

    def __init__(
        self, settings: SiteSettings, shared: ColumnChoices, dictionary: Dictionary | None = None
    ) -> None:
        self._settings, self._shared, self.dictionary = settings, shared, dictionary
        entries = dictionary.variables if dictionary else ()
        self._entries = {loose_key(entry.name): entry for entry in entries}
        self._renamed = {loose_key(local): name for local, name in settings.rename.items()}
        # Each name is asked about many times, in each of a site's files.
        self._spelled: dict[str, tuple[str, str]] = {}
        keys = {
            role: [self._keys_of(getattr(choices, role)) for choices in (settings, shared)]
            for role in ColumnChoices.__struct_fields__
        }
        self._kinds: dict[str, Kind] = {}
        for discrete, continuous in zip(keys["discrete"], keys["continuous"], strict=True):
            if both := discrete & continuous:
                raise InputError(f"{min(both)!r} is declared both discrete and continuous.")
            self._kinds = {
                **dict.fromkeys(discrete, "discrete"),
                **dict.fromkeys(continuous, "continuous"),
                **self._kinds,
            }
        grouping = self._keys_of(filter(None, [settings.sample_column, settings.one_row_per]))
        self._withheld = grouping.union(*keys["exclude"])
        self._used = list(filter(None, keys["use"]))
        self._asked_for = {*self._kinds, *self._entries}.union(*self._used)

    def study_name(self, name: str) -> str:
        return self._name_and_key(name)[0]

    def entry(self, name: str) -> Entry | None:
        return self._entries.get(self._key(name))

    def is_unlisted(self, name: str) -> bool:
        """Tell whether there is a dictionary, and it lacks the column."""
        return bool(self._entries) and self.entry(name) is None

    def setting(self, by_column: Mapping[str, Value], name: str) -> Value | None:
        """Look a column up in a table of the settings."""
        key = self._key(name)
        return next((value for it, value in by_column.items() if self._key(it) == key), None)

    def is_offered(self, name: str) -> bool:
        key = self._key(name)
        return key not in self._withheld and all(key in used for used in self._used)

    def declared_kind(self, name: str) -> Kind | None:
        return self._kinds.get(self._key(name))

    def is_asked_for(self, name: str) -> bool:
        """Tell whether the user named the column, so that it must not pass for an identifier."""
        return self._key(name) in self._asked_for

    def is_named_like_identifier(self, name: str) -> bool:
        named_so = names_rows(name) or IDENTIFIER.fullmatch(match_key(name))
        return bool(named_so) and not self.is_asked_for(name)

    def missing_codes(self, name: str) -> list[Code]:
        return [
            code
            for column, codes in self._settings.missing.items()
            if column == "*" or self._key(column) == self._key(name)
            for code in (codes if isinstance(codes, tuple) else (codes,))
        ]

    def check(self, columns: Sequence[str], phenotypes: Sequence[str]) -> tuple[str, ...]:
        """Return the analyst's names that the site lacks. A wrong name of its own is an error."""
        settings = self._settings
        known = [*columns, *map(self.study_name, columns)]
        mapped = (*settings.levels, *settings.units, *settings.out_of_range)
        locate((*settings.named(), *settings.rename, *mapped), known, where="its settings")
        locate(settings.missing.keys() - {"*"}, [*known, *phenotypes], where="its settings")
        if (mapped or settings.absent) and not self._entries:
            raise InputError(
                "`levels`, `units`, `out_of_range` and `absent` in its settings map it onto a "
                "dictionary. Give that with --dictionary."
            )
        keys = self._keys_of(columns)
        return tuple(name for name in self._shared.named() if self._key(name) not in keys)

    def lacking(self, columns: Sequence[str]) -> list[str]:
        """Return the dictionary's variables that are not there, and not known to be absent."""
        keys = self._keys_of(columns) | set(map(loose_key, self._settings.absent))
        names = (entry.name for key, entry in self._entries.items() if key not in keys)
        return list(filter(self.is_offered, names))

    def _key(self, name: str) -> str:
        return self._name_and_key(name)[1]

    def _name_and_key(self, name: str) -> tuple[str, str]:
        if name not in self._spelled:
            renamed = printable(self._renamed.get(loose_key(name), name))
            entry = self._entries.get(key := loose_key(renamed))
            self._spelled[name] = entry.name if entry else renamed, key
        return self._spelled[name]

    def _keys_of(self, names: Iterable[str]) -> set[str]:
        return {self._key(name) for name in names}
