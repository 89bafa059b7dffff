"""The messages of a masked study."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct, structs

from fedpc.base.arrays import Bools, Ints
from fedpc.base.names import match_key
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc_sites.boundary.messages import ABSENT, ONE_LEVEL, Description
from fedpc_sites.boundary.wire.batches import Ask, Declined
from fedpc_sites.boundary.wire.packing import Body
from fedpc_sites.study.invitation import Identifier, SiteName

# Sites are counted in one byte.
MAX_SITES = 255


class Member(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One site in a roster."""

    name: SiteName
    public_key: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    fingerprint: Annotated[str, Meta(max_length=64)]
    variables: tuple[str, ...]
    one_level: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, site: Description) -> "Member":
        variables = tuple(it.name for it in site.variables)
        return cls(name, site.public_key, site.fingerprint, variables, site.noted("one-level"))


class Roster(Body, frozen=True, omit_defaults=True):
    """Coordinator: these sites are in every sum. Masks cancel only if all were told the same.

    Attributes:
        categories: The keys of the members' `one_level` columns that are discrete at the others.
    """

    members: Annotated[tuple[Member, ...], Meta(max_length=MAX_SITES)]
    categories: tuple[str, ...] = ()

    def digest(self) -> bytes:
        return hashlib.sha256(msgspec.msgpack.encode(self)).digest()

    def code(self) -> str:
        """Name who takes part, and with which data. This is what a data holder accepts."""
        return self.digest().hex()[:32]

    def keys(self) -> set[tuple[str, str]]:
        return {(it.name, it.public_key) for it in self.members}

    def variables(self) -> list[str]:
        """Return the names that a masked batch refers to by position."""
        return sorted({match_key(name) for it in self.members for name in it.variables})

    def positions(self) -> Ints:
        """Return, for each member and variable, its position in the member's own list."""
        number = {key: at for at, key in enumerate(self.variables())}
        positions = np.full((len(self.members), len(number)), ABSENT, np.int32)
        for row, member in zip(positions, self.members, strict=True):
            alike = number.keys() & set(self.categories) & set(map(match_key, member.one_level))
            row[[number[key] for key in alike]] = ONE_LEVEL
            row[[number[match_key(it)] for it in member.variables]] = range(len(member.variables))
        return positions

    def holders(self, weights: Iterable[int] = repeat(1)) -> Callable[[Queries], Ints]:
        """Return a function that counts the members who hold all of each query's variables."""
        alike = Counter[bytes]()
        for row, weight in zip(self.positions() >= 0, weights, strict=False):
            alike[row.tobytes()] += weight
        return lambda queries: np.sum(
            [sites * queries.within(np.frombuffer(held, bool)) for held, sites in alike.items()], 0
        )


class WantRoster(Body, frozen=True):
    """Site: I do not have the roster that this batch names."""


class MaskedAsk(Body, frozen=True):
    """Coordinator: the same batch for every site of the roster with this digest.

    It comes twice, since no site can know who else abstains. The first shares only count the sites
    that answer. The next round has the values, but for the queries with a bit set in `withheld`.
    """

    roster: bytes
    ask: Ask
    withheld: bytes | None = None

    def releasing(self, withheld: Bools, number: int) -> "MaskedAsk":
        ask = structs.replace(self.ask, number=number)
        return MaskedAsk(self.roster, ask, np.packbits(withheld).tobytes())

    def counting(self) -> "MaskedAsk":
        """Return the first round's batch, under which a site logs and charges both."""
        number = self.number - (self.withheld is not None)
        return MaskedAsk(self.roster, structs.replace(self.ask, number=number))

    @property
    def run(self) -> str:
        return self.ask.run

    @property
    def number(self) -> int:
        return self.ask.number

    @property
    def size(self) -> int:
        return self.ask.size

    def declined(self, reason: Reason) -> Declined:
        return self.ask.declined(reason)


class Share(Body, frozen=True):
    """Site: my reply as digits, plus my masks. Alone it is uniform noise."""

    run: Identifier
    number: int
    digits: bytes
