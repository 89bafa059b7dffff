"""The masks. Each pair of sites shares one for each request: one adds it, the other subtracts it.

A mask is a ChaCha20 stream, keyed through HKDF by the pair's X25519 secret, the study, the whole
roster and the whole request. The roster holds a fingerprint of each site's data, rules and audit
log, and the log answers a repeated request. So no mask ever covers two different values.
"""

import hashlib

import numpy as np
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher
from cryptography.hazmat.primitives.ciphers.algorithms import ChaCha20
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF, HKDFExpand
from msgspec import msgpack

from fedpc.base.arrays import Ints
from fedpc_sites.boundary.wire.masked import MaskedAsk, Roster

_KEY_BYTES = 32
# Each key is used for one stream only.
_NONCE = bytes(16)


def private_key(secret: bytes) -> X25519PrivateKey:
    """Derive a site's key from the secret in its state folder."""
    return X25519PrivateKey.from_private_bytes(_derived(secret, b"fedpc masking key"))


def public_key(secret: bytes) -> str:
    return private_key(secret).public_key().public_bytes_raw().hex()


class Pads:
    """One site's masks with the other members of a roster. A bad key raises `ValueError`."""

    def __init__(self, secret: bytes, study: str, roster: Roster) -> None:
        key, own = private_key(secret), public_key(secret)
        context = b"fedpc masks" + study.encode() + roster.digest()
        self._pairs = [
            (
                np.add if own < peer else np.subtract,
                _derived(
                    key.exchange(X25519PublicKey.from_public_bytes(bytes.fromhex(peer))), context
                ),
            )
            for peer in (member.public_key for member in roster.members)
            if peer != own
        ]

    def cover(self, digits: Ints, batch: MaskedAsk) -> None:
        """Add this request's masks to a reply's digits."""
        request = hashlib.sha256(msgpack.encode(batch)).digest()
        zeros = bytes(4 * len(digits))
        for operation, shared in self._pairs:
            key = HKDFExpand(SHA256(), _KEY_BYTES, request).derive(shared)
            stream = Cipher(ChaCha20(key, _NONCE), None).encryptor().update(zeros)
            operation(digits, np.frombuffer(stream, "<u4"), out=digits)


def _derived(material: bytes, purpose: bytes) -> bytes:
    return HKDF(SHA256(), _KEY_BYTES, None, purpose).derive(material)
