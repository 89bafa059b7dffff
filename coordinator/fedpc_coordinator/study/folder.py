"""A study's folder: its address, its certificate, and a digest of each site's credential."""

import hashlib
import ipaddress
import secrets
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import urlsplit

import filelock
import msgspec

from fedpc.base.choices import installed_tests, require_choice
from fedpc.base.errors import InputError
from fedpc.base.files import StrPath, read_text, write_atomically
from fedpc.base.names import listed, match_key, natural_key
from fedpc.base.version import FORMAT
from fedpc.knowledge.dictionary import Dictionary
from fedpc_coordinator.federation.combining import combining_question, require_sums
from fedpc_coordinator.study import certificates
from fedpc_sites.study.invitation import Identifier, Invitation, SiteName, host_and_port
from fedpc_sites.study.storage import Versioned, read_document, write_document
from fedpc_sites.study.terms import NO_TERMS, Terms


class _Record(Versioned, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """study.json. `certificate` and `key` are paths, from the folder if relative."""

    id: Identifier
    url: str
    listen: str | None
    certificate: str
    key: str
    authority: str | None
    sites: dict[SiteName, str]
    terms: Terms = NO_TERMS


class Listening(NamedTuple):
    """Where to listen, and a `caution` if sites would then not get through."""

    host: str
    port: int
    caution: str | None = None


class Study:
    """A study on disk. Changes by another process, such as a revocation, show at once."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder).expanduser()
        self._path = self.folder / "study.json"
        if not self._path.is_file():
            raise InputError(
                f"There is no study in {str(self.folder)!r}. Make one with `fedpc study init`."
            )
        self._seen: tuple[object, _Record] | None = None
        self.url, self.terms = self._record().url, self._record().terms

    @classmethod
    def create(
        cls,
        folder: StrPath,
        url: str,
        *,
        listen: str | None = None,
        certificate: StrPath | None = None,
        key: StrPath | None = None,
        authority: StrPath | None = None,
        masked: bool = False,
        test: str = "auto",
        combine: str = "fisher",
        dictionary: Dictionary | None = None,
        purpose: str = "",
        contact: str = "",
        approval: str = "",
    ) -> Self:
        """Make a study that sites reach at `url`.

        An existing `certificate` and `key` stay where they are, so that renewing them is enough.
        The arguments from `masked` on go into every invitation, and cannot be changed later.
        """
        folder, (host, _) = Path(folder).expanduser(), host_and_port(url)
        _listening(url, listen)
        stated = {"purpose": purpose, "contact": contact, "approval": approval}
        try:
            terms = msgspec.convert({k: " ".join(v.split()) for k, v in stated.items()}, Terms)
        except msgspec.ValidationError:
            raise InputError(
                "--purpose, --contact and --approval take up to 2,000 characters of plain text."
            ) from None
        if masked:
            require_choice("test", test, installed_tests())
            require_sums(combining_question(test, combine))
        elif (test, combine) != (terms.test, terms.combine):
            raise InputError("--test and --combine are for --masked. Other studies' runs choose.")
        terms = msgspec.structs.replace(
            terms, masked=bool(masked), test=test, combine=combine, dictionary=dictionary
        )
        if folder.is_file() or (folder / "study.json").exists():
            raise InputError(f"{str(folder)!r} is already a study or a file. Name a new folder.")
        if bool(certificate) != bool(key) or (authority and not certificate):
            raise InputError("Give --certificate and --key together; --authority needs both.")
        if certificate and key:
            certificate, key = Path(certificate).absolute(), Path(key).absolute()
            trusted = certificates.certificates_in(read_text(authority)) if authority else None
            certificates.serving_context(certificate, key, host, trusted)
            folder.mkdir(0o700, parents=True, exist_ok=True)
        else:
            issued = certificates.issue(host)
            certificate, key, trusted = "certificate.pem", "key.pem", issued.authority
            folder.mkdir(0o700, parents=True, exist_ok=True)
            if any((folder / name).exists() for name in (certificate, key)):
                raise InputError(f"{str(folder)!r} holds a certificate or key. Name a new folder.")
            write_atomically(folder / certificate, issued.certificate, private=True)
            write_atomically(folder / key, issued.key, private=True)
        record = _Record(
            format=FORMAT,
            id=secrets.token_hex(8),
            url=url,
            listen=listen,
            certificate=str(certificate),
            key=str(key),
            authority=trusted,
            sites={},
            terms=terms,
        )
        write_document(folder / "study.json", record)
        return cls(folder)

    def invite(self, name: str, out: StrPath) -> None:
        """Write a site's invitation. The study keeps only a digest of its credential."""
        try:
            msgspec.convert(name, SiteName)
        except msgspec.ValidationError:
            raise InputError(
                "A site's name is up to 64 letters, digits and _, with spaces, dots and hyphens "
                f"inside only; got {name!r}."
            ) from None
        with self._editing() as record:
            if match_key(name) in map(match_key, record.sites):
                raise InputError(
                    f"{name!r} is already invited. To invite it anew, revoke it first."
                )
            if Path(out).exists() and not _is_spent(out, record):
                raise InputError(f"--out: {str(out)!r} exists. Name a new file.")
            credential = secrets.token_urlsafe(32)
            invitation = Invitation(
                format=FORMAT,
                study=record.id,
                site=name,
                url=record.url,
                credential=credential,
                authority=record.authority,
                terms=self.terms,
            )
            write_document(out, invitation)
            record.sites[name] = _digest(credential)

    def revoke(self, name: str) -> None:
        """Withdraw a site's credential. A run that is going on loses the site."""
        with self._editing() as record:
            if record.sites.pop(name, None) is None:
                invited = listed(self.sites()) or "none"
                raise InputError(f"{name!r} is not invited. The invited sites are: {invited}.")

    def sites(self) -> list[str]:
        """Return the invited sites."""
        return sorted(self._record().sites, key=natural_key)

    def holder_of(self, credential: str) -> str | None:
        """Return the site whose credential this is. Timing can show only a digest's start."""
        digest = _digest(credential)
        return next((name for name, known in self._record().sites.items() if known == digest), None)

    def listening(self, listen: str | None = None) -> Listening:
        return _listening(self.url, listen or self._record().listen)

    def tls(self) -> ssl.SSLContext:
        record = self._record()
        files = self.folder / record.certificate, self.folder / record.key
        return certificates.serving_context(*files, host_and_port(self.url)[0], record.authority)

    def _record(self) -> _Record:
        status = self._path.stat()
        stamp = status.st_ino, status.st_mtime_ns, status.st_size
        if self._seen is None or self._seen[0] != stamp:
            self._seen = stamp, read_document(self._path, _Record, "a study")
        return self._seen[1]

    @contextmanager
    def _editing(self) -> Iterator[_Record]:
        with filelock.FileLock(self.folder / "editing.lock", mode=0o600):
            record = read_document(self._path, _Record, "a study")
            yield record
            record.format = FORMAT
            write_document(self._path, record)


def _digest(credential: str) -> str:
    """A credential has 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(credential.encode(errors="replace")).hexdigest()


def _is_spent(path: StrPath, record: _Record) -> bool:
    """Tell whether a file may be written over: it is empty, or a revoked invitation of ours."""
    try:
        earlier = Invitation.read(path)
    except InputError:
        return Path(path).is_file() and not Path(path).stat().st_size
    return earlier.study == record.id and _digest(earlier.credential) not in record.sites.values()


def _listening(url: str, listen: str | None) -> Listening:
    host, port = host_and_port(url)
    if listen:
        try:
            parts = urlsplit(f"//{listen}")
            if parts.hostname and parts.netloc == listen:
                return Listening(parts.hostname, parts.port or port)
        except ValueError:
            pass
        raise InputError(f"--listen takes HOST or HOST:PORT, such as 0.0.0.0; got {listen!r}.")
    try:
        if ipaddress.ip_address("127.0.0.1" if host == "localhost" else host).is_loopback:
            return Listening("127.0.0.1" if host == "localhost" else host, port)
    except ValueError:
        pass
    caution = (
        f"Sites will look for {host}, but the coordinator listens on loopback only. Unless you "
        "forward the port, give `fedpc learn` --listen 0.0.0.0, or one address of this machine."
    )
    return Listening("127.0.0.1", port, caution)
