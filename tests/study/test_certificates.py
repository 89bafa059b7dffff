"""A certificate gets the same verdict on every Python. From 3.13 on, the default is strict."""

import ssl

import pytest
from cryptography import x509

from fedpc_coordinator.study import Study, certificates


def shake_hands_strictly(study, authority):
    """As the default context does from Python 3.13 on."""
    strict = ssl.create_default_context(cadata=authority)
    strict.verify_flags |= ssl.VERIFY_X509_STRICT
    certificates._rehearse(study.tls(), strict, "localhost")


def study_with(issued, folder):
    files = {name: folder / f"{name}.pem" for name in issued._fields}
    for name, path in files.items():
        path.write_text(getattr(issued, name))
    return Study.create(folder / "study", "https://localhost", **files)


def test_a_studys_own_certificate_passes_the_strict_check(tmp_path):
    issued = certificates.issue("localhost")
    shake_hands_strictly(study_with(issued, tmp_path), issued.authority)


@pytest.mark.parametrize("lacking", [x509.KeyUsage, x509.AuthorityKeyIdentifier])
def test_a_certificate_as_openssl_makes_it_is_trusted(tmp_path, monkeypatch, lacking):
    add, default = x509.CertificateBuilder.add_extension, ssl.create_default_context

    def add_others(draft, extension, critical):
        return draft if isinstance(extension, lacking) else add(draft, extension, critical)

    def strict_by_default(*purpose, **options):
        tls = default(*purpose, **options)
        tls.verify_flags |= ssl.VERIFY_X509_STRICT
        return tls

    monkeypatch.setattr(x509.CertificateBuilder, "add_extension", add_others)
    monkeypatch.setattr(ssl, "create_default_context", strict_by_default)
    issued = certificates.issue("localhost")
    study = study_with(issued, tmp_path)
    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands_strictly(study, issued.authority)
