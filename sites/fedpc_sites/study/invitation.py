"""The file that lets one site into one study."""

import ssl
from typing import Annotated, Self
from urllib.parse import urlsplit

from msgspec import Meta

from fedpc.base.errors import InputError
from fedpc.base.files import StrPath
from fedpc_sites.study.storage import Versioned, read_document
from fedpc_sites.study.terms import NO_TERMS, Terms

# Both become parts of a path at the site.
SiteName = Annotated[str, Meta(pattern=r"\A\w([\w .-]{0,62}\w)?\Z")]
Identifier = Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]


class Invitation(Versioned, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Where the coordinator is, how to recognise it, and the site's secret credential.

    `authority` is the certificate, in PEM, that must vouch for the coordinator. Without one,
    the system's authorities must.
    """

    study: Identifier
    site: SiteName
    url: str
    credential: Annotated[str, Meta(pattern=r"\A[!-~]{1,200}\Z")]
    authority: str | None = None
    terms: Terms = NO_TERMS

    def __post_init__(self) -> None:
        host_and_port(self.url)

    @classmethod
    def read(cls, path: StrPath) -> Self:
        return read_document(path, cls, "an invitation")


def host_and_port(url: str) -> tuple[str, int]:
    """Split a study's address, or raise an `InputError`."""
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        plain = url.rstrip("/").lower() == f"https://{parts.netloc}".lower()
        if plain and host and port != 0 and url.isprintable() and not {"@", " "} & set(url):
            return host, port or 443
    except ValueError:
        pass
    raise InputError(f"A study's address is https://HOST:PORT, with nothing after it; got {url!r}")


def trusting(authority: str | None) -> ssl.SSLContext:
    """Return TLS settings that verify the host against this authority, or the system's."""
    try:
        tls = ssl.create_default_context(cadata=authority)
    except (ssl.SSLError, TypeError, ValueError):
        raise InputError("The authority is not a certificate in PEM form.") from None
    # Python 3.13 changed both. The coordinator's rehearsal must hold at a site on any Python, and
    # many institutions' own authorities lack the extensions on which the strict check insists.
    tls.verify_flags = tls.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    return tls


def also_trust(tls: ssl.SSLContext, authority_file: str) -> None:
    """Add an authority of the site's own choosing."""
    try:
        tls.load_verify_locations(authority_file)
    except OSError as error:
        raise InputError(
            f"--authority: cannot read a PEM certificate from {authority_file!r}: {error.strerror}."
        ) from None
