"""Which columns a site offers, under which names and as which kinds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from fedpc.base.errors import InputError
from fedpc.base.names import locate, loose_key, printable
from fedpc.knowledge.dictionary import Dictionary, Entry
from fedpc_sites.boundary.messages import Kind
from fedpc_sites.settings import Code, ColumnChoices, SiteSettings

Value = TypeVar("Value")

_ROLES = ("cluster", "weights", "imputation")


class Selection:
    """The site's own settings, the analyst's choices and the study's dictionary, applied by name.

    The site's own may use a column's local name or the study's, and come first.

    Attributes:
        roles: The column of each of "cluster", "weights" and "imputation" that was named.
        follow_up: Each event's column of times.
        by_dictionary: The columns among those that only the dictionary names.
        infers: Whether to look in the data for a design that was not declared.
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
            role: [self._keys_of(choices.by_option()[role]) for choices in (settings, shared)]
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
        self._real = set[str]().union(*keys["real"])
        self._randomised = self._keys_of(it.name for it in entries if it.role == "randomised")
        self._randomised.update(*keys["randomised"])
        own_roles = {role: name for role in _ROLES if (name := getattr(settings, role))}
        own_times = {self.study_name(a): b for a, b in (shared.events | settings.events).items()}
        self.roles = {it.role: it.name for it in entries if it.role in _ROLES} | own_roles
        self.follow_up = {event: it.name for it in entries for event in it.events} | own_times
        designing = [*self.roles.values(), *self.follow_up.values()]
        own = self._keys_of([*own_roles.values(), *own_times.values()])
        self.by_dictionary = [name for name in designing if self._key(name) not in own]
        self.infers = not settings.rows_are
        grouping = filter(None, [settings.sample_column, settings.one_row_per])
        self._no_variables = self._keys_of([*grouping, *designing])
        self._no_variables |= self._keys_of(it.name for it in entries if not it.is_variable)
        if both := self._no_variables & (self._randomised | self._keys_of(self.follow_up)):
            raise InputError(f"{min(both)!r} has two roles in the design. Give it one.")
        self._excluded = set[str]().union(*keys["exclude"])
        self._used = list(filter(None, keys["use"]))
        self._asked_for = {*self._kinds, *self._entries, *self._randomised}.union(*self._used)
        for role, name in list(self.roles.items()):
            if name in self.by_dictionary and self._key(name) in self._keys_of(settings.absent):
                del self.roles[role]

    def position(self, columns: Sequence[str], name: str, option: str) -> int:
        names = list(map(self.study_name, columns))
        return locate([self.study_name(name)], names, where=option)[0]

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

    def is_allowed(self, name: str) -> bool:
        key = self._key(name)
        return key not in self._excluded and all(key in used for used in self._used)

    def is_offered(self, name: str) -> bool:
        return self._key(name) not in self._no_variables and self.is_allowed(name)

    def is_randomised(self, name: str) -> bool:
        return self._key(name) in self._randomised

    def is_real(self, name: str) -> bool:
        """Tell whether the user vouches for the column's outlying values."""
        kept = self.setting(self._settings.out_of_range, name) == "keep"
        return kept or self._key(name) in self._real

    def declared_kind(self, name: str) -> Kind | None:
        return self._kinds.get(self._key(name))

    def is_asked_for(self, name: str) -> bool:
        """Tell whether the user named the column, so that it must not pass for an identifier."""
        return self._key(name) in self._asked_for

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
        named = (name for name in settings.named() if name not in settings.real)
        locate((*named, *settings.rename, *mapped), known, where="its settings")
        vouched = (*(settings.missing.keys() - {"*"}), *settings.real)
        locate(vouched, [*known, *phenotypes], where="its settings")
        if (mapped or settings.absent) and not self._entries:
            raise InputError(
                "`levels`, `units`, `out_of_range` and `absent` in its settings map it onto a "
                "dictionary. Give that with --dictionary."
            )
        keys = self._keys_of([*columns, *phenotypes])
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
