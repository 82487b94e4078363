"""Whom a camera's certificate must come from: the system's authorities, or the file in `ca_file`.

A camera's own certificate seldom names the address that it is reached at. If that very certificate is in the file, the
name does not matter, since nobody else has its key.
"""

import re
import socket
import ssl
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from edgeface.cameras import failures
from edgeface.errors import UserError

PORTS = {"https": 443, "rtsps": 322, "rtmps": 443}
_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem")
_WRONG_NAME = (62, 64)  # OpenSSL's codes, for a host name and for an IP address
_PEM = re.compile("-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)


class CertificateError(UserError):
    def __init__(self, error: ssl.SSLCertVerificationError) -> None:
        reason = "it is made out to another name" if error.verify_code in _WRONG_NAME else error.verify_message
        super().__init__(
            f"its certificate is not trusted ({reason}); name a copy of it in `ca_file`, as `edgeface doctor` saves one"
        )


class Trust(NamedTuple):
    """What a connection that Python has just verified needs, for another to be verified the same way."""

    context: ssl.SSLContext
    ffmpeg_options: dict[str, str]


def uses_tls(address: str) -> bool:
    return urlsplit(address).scheme in PORTS


def trust_for(address: str, ca_file: Path | None) -> Trust:
    """Shakes hands with the camera once, since FFmpeg would tell every failure as "Input/output error"."""
    context = context_for(ca_file)
    options = {"tls_verify": "1"}
    authorities = ca_file or _system_bundle()
    if authorities:
        options["ca_file"] = str(authorities)
    try:
        _shake_hands(address, context)
    except ssl.SSLCertVerificationError as error:
        if ca_file is None or error.verify_code not in _WRONG_NAME:
            raise CertificateError(error) from None
        options["verifyhost"] = _name_in_own_certificate(address, context, ca_file, error)
    return Trust(context, options)


def certificate_of(address: str) -> str:
    """Whatever the camera shows, unchecked, as PEM."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    certificate, _ = _shake_hands(address, context)
    return ssl.DER_cert_to_PEM_cert(certificate)


def context_for(ca_file: Path | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # a certificate in the file needs no authority above it
    authorities = ca_file or _system_bundle()
    try:
        if authorities:
            context.load_verify_locations(authorities)
        else:
            context.load_default_certs()
    except OSError as error:
        raise UserError(f"cannot read a certificate from `ca_file` ({error.strerror}); it must be PEM") from None
    return context


def _system_bundle() -> Path | None:
    """The FFmpeg in a wheel looks for it where the wheel was built."""
    candidates = [ssl.get_default_verify_paths().cafile, *_BUNDLES]
    return next((Path(name) for name in candidates if name and Path(name).is_file()), None)


def _name_in_own_certificate(
    address: str, context: ssl.SSLContext, ca_file: Path, mismatch: ssl.SSLCertVerificationError
) -> str:
    """Leaves `context` checking no name."""
    context.check_hostname = False
    try:
        certificate, fields = _shake_hands(address, context)
    except ssl.SSLCertVerificationError as error:
        raise CertificateError(error) from None
    pinned = [ssl.PEM_cert_to_DER_cert(text) for text in _PEM.findall(ca_file.read_text("ascii", "ignore"))]
    if certificate not in pinned:
        raise CertificateError(mismatch) from None
    names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    names += [name for part in fields["subject"] for kind, name in part if kind == "commonName"]
    return names[0] if names else ""


def _shake_hands(address: str, context: ssl.SSLContext) -> tuple[bytes, dict[str, Any]]:
    """The camera's certificate as DER, and its fields if it was verified."""
    parts = urlsplit(address)
    place = parts.hostname, parts.port or PORTS[parts.scheme]
    try:
        with (
            socket.create_connection(place, failures.FIRST_PICTURE_S) as plain,
            context.wrap_socket(plain, server_hostname=parts.hostname) as secured,
        ):
            return secured.getpeercert(binary_form=True) or b"", dict(secured.getpeercert() or {})
    except ssl.SSLCertVerificationError:
        raise
    except ssl.SSLError as error:
        raise UserError(f"it does not speak TLS as this device does ({error.reason}); check the port") from None
    except OSError as error:
        raise UserError(f"cannot reach it ({error.strerror or 'no answer'}); check the address") from None
