"""A certificate authority that lasts for one test."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from .wire import LOOPBACK


class Authority:
    def __init__(self, certificate_file: Path) -> None:
        self.file, self.key = certificate_file, ec.generate_private_key(ec.SECP256R1())
        self.file.write_bytes(self.sign(self.file.stem, self.key, x509.BasicConstraints(True, None), days_left=1))

    def sign(self, name: str, key: ec.EllipticCurvePrivateKey, use: x509.ExtensionType, days_left: int) -> bytes:
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={common}") for common in (self.file.stem, name))
        end = datetime.now(UTC) + timedelta(days=days_left)
        draft = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), end - timedelta(days=2), end
        )
        signed = draft.add_extension(use, critical=False).sign(self.key, hashes.SHA256())
        return bytes(signed.public_bytes(Encoding.PEM))

    def server(self, address: str = LOOPBACK, days_left: int = 1) -> ssl.SSLContext:
        """The settings of a server whose certificate is for this address."""
        key, file = ec.generate_private_key(ec.SECP256R1()), self.file.with_suffix(".server")
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))])
        secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        file.write_bytes(self.sign("server", key, names, days_left) + secret)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        return context
