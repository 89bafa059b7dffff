"""The certificate by which sites recognise their coordinator."""

import ipaddress
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from fedpc.base.errors import InputError
from fedpc_sites.study.invitation import trusting

VALID_FOR = timedelta(days=5 * 365)
_PEM = serialization.Encoding.PEM


class Issued(NamedTuple):
    """Three texts in PEM."""

    authority: str
    certificate: str
    key: str


def issue(host: str) -> Issued:
    """Make an authority and have it sign for one host. Its key is dropped: it signs no more."""
    authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    signing = dict.fromkeys(("key_cert_sign", "crl_sign", "digital_signature"), True)
    others = ("content_commitment", "key_encipherment", "data_encipherment", "key_agreement")
    usage = signing | dict.fromkeys((*others, "encipher_only", "decipher_only"), False)
    authority = (
        _draft("fedpc study authority", authority_key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(x509.KeyUsage(**usage), critical=True)
    )
    signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key())
    serving = x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.SERVER_AUTH])
    certificate = (
        _draft("fedpc coordinator", key)
        .add_extension(x509.SubjectAlternativeName([_general_name(host)]), critical=False)
        .add_extension(serving, critical=False)
        .add_extension(signer, critical=False)
    )
    signed = (draft.sign(authority_key, hashes.SHA256()) for draft in (authority, certificate))
    authority_text, certificate_text = (each.public_bytes(_PEM).decode() for each in signed)
    private = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return Issued(authority_text, certificate_text, key.private_bytes(_PEM, *private).decode())


def certificates_in(text: str) -> str:
    """Return the certificates of a PEM file, without any key that is kept beside them."""
    try:
        found = x509.load_pem_x509_certificates(text.encode())
    except ValueError:
        raise InputError("--authority holds no certificate in PEM form.") from None
    return "".join(certificate.public_bytes(_PEM).decode() for certificate in found)


def serving_context(
    certificate: Path, key: Path, host: str, authority: str | None
) -> ssl.SSLContext:
    """Return the server's TLS settings, having checked that a site would accept them."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise InputError(
            f"Cannot use the certificate {str(certificate)!r} with the key {str(key)!r} "
            f"({error.strerror}). Both must be PEM files that belong together, with no passphrase."
        ) from None
    try:
        _rehearse(context, trusting(authority), host)
    except ssl.SSLCertVerificationError as error:
        raise InputError(
            f"Sites would not trust {str(certificate)!r}: {error.verify_message.rstrip('.')}. It "
            f"must be current, name {host}, and come from a public authority or from --authority."
        ) from None
    return context


def _rehearse(server: ssl.SSLContext, client: ssl.SSLContext, host: str) -> None:
    """Shake hands in memory, as far as the client's verdict."""
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    site = client.wrap_bio(back, there, server_hostname=host)
    coordinator = server.wrap_bio(there, back, server_side=True)
    for side in (site, coordinator) * 3:
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()


def _draft(subject: str, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return x509.CertificateBuilder(
        issuer_name=x509.Name.from_rfc4514_string("CN=fedpc study authority"),
        subject_name=x509.Name.from_rfc4514_string(f"CN={subject}"),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        # A site's clock may be behind.
        not_valid_before=now - timedelta(days=1),
        not_valid_after=now + VALID_FOR,
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
