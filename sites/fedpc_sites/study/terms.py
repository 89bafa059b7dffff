"""What a study says of itself in each invitation, where the analyst can no longer change it."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta, Struct

from fedpc.base.names import counted
from fedpc.knowledge.dictionary import Dictionary

# Control characters would reach the data holder's terminal.
Line = Annotated[str, Meta(max_length=2000, pattern=r"\A[^\x00-\x1f\x7f-\x9f]*\Z")]


class Terms(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a data holder agrees to by serving. A masked study has one `test` and one `combine`."""

    purpose: Line = ""
    contact: Line = ""
    approval: Line = ""
    masked: bool = False
    test: Line = "auto"
    combine: Line = "fisher"
    dictionary: Dictionary | None = None

    def lines(self) -> Iterator[str]:
        for key in ("purpose", "contact", "approval"):
            yield f"{key.capitalize()}: {getattr(self, key) or 'not stated'}"
        if self.masked:
            yield (
                "Masked: the coordinator sees sums over the sites, for the test "
                f"{self.test!r} and the combiner {self.combine!r} only."
            )
        else:
            yield "Not masked: the coordinator sees this site's own answers."
        if self.dictionary:
            yield f"Dictionary: {counted(len(self.dictionary.variables), 'variable')}"


NO_TERMS = Terms()
