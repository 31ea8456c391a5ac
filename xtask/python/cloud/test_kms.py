"""Envelope keys: AWS KMS in moto, a mock of Google's, and the Python library that defines their form in 1.3."""

import json
import sys
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import pandas as pd
import permafrost as reference
import pytest

from .product import Product
from .servers.google_kms import KeyRing
from .servers.google_storage import TOKEN
from .servers.proxy import Proxy, answer, cut_body, drop
from .servers.wire import Reply, Request, Service, relay, serving
from .signatures import assert_signed
from .stores import AWS_KEYS, AWS_REGION, aws_client, new_name
from .tables import SMALL

ARCHIVE = "a.permafrost"
COLUMNS = {"site": ["Esker", "Pingo"], "depth": [12, 3]}


def watched(service: Service, product: Product) -> Proxy:
    """Adds each data key that goes by to the secrets that no run may print."""

    def watch(request: Request) -> Reply | None:
        reply = service(request)
        for body in (request.body, bytes(reply.body) if reply and reply.status == 200 else b"{}"):
            for key in (value for name, value in json.loads(body).items() if name.lower() == "plaintext"):
                product.secrets |= {key, b64decode(key).hex()}
        return reply

    return Proxy(watch)


class Aws:
    def __init__(self, product: Product, port: int) -> None:
        self.port, self.client, self.proxy = port, aws_client("kms", port), watched(relay(port), product)

    def new_key(self, region: str = AWS_REGION) -> str:
        return str(aws_client("kms", self.port, region).create_key()["KeyMetadata"]["Arn"])

    def new_alias(self, key: str) -> str:
        name = f"alias/{new_name()}"
        self.client.create_alias(AliasName=name, TargetKeyId=key)
        return name

    def rotate(self, key: str) -> None:
        self.client.rotate_key_on_demand(KeyId=key)

    def disable(self, key: str) -> None:
        self.client.disable_key(KeyId=key)

    def reference_provider(self, key: str) -> Any:
        return reference.AWSKMSProvider(key)


class Google:
    def __init__(self, product: Product) -> None:
        self.ring = KeyRing()
        self.proxy = watched(self.ring, product)

    def new_key(self) -> str:
        key = f"projects/ice/locations/europe/keyRings/ring/cryptoKeys/{new_name()}"
        self.ring.add_version(key)
        return key

    def rotate(self, key: str) -> None:
        self.ring.add_version(key)

    def disable(self, key: str) -> None:
        self.ring.disabled.add(key)

    def reference_provider(self, key: str) -> Any:
        return reference.GCPKMSProvider(key)

    def as_library(self) -> SimpleNamespace:
        """Stands for Google's Python client, which speaks gRPC."""
        client = SimpleNamespace(
            encrypt=lambda request: SimpleNamespace(ciphertext=self.ring.encrypt(**request)),
            decrypt=lambda request: SimpleNamespace(plaintext=self.ring.decrypt(**request)),
        )
        return SimpleNamespace(kms=SimpleNamespace(KeyManagementServiceClient=lambda: client))


Kms = Aws | Google


@pytest.fixture
def aws(product: Product, moto_port: int, monkeypatch: pytest.MonkeyPatch) -> Iterator[Aws]:
    service = Aws(product, moto_port)
    with serving(service.proxy) as endpoint:
        environment = {**AWS_KEYS, "AWS_REGION": AWS_REGION, "AWS_ENDPOINT_URL_KMS": endpoint}
        product.environment |= environment
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        yield service


@pytest.fixture
def google(product: Product, monkeypatch: pytest.MonkeyPatch) -> Iterator[Google]:
    service = Google(product)
    monkeypatch.setitem(sys.modules, "google", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "google.cloud", service.as_library())
    with serving(service.proxy) as endpoint:
        product.environment["CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDKMS"] = f"{endpoint}/"
        product.environment["CLOUDSDK_AUTH_ACCESS_TOKEN"] = TOKEN
        yield service


@pytest.fixture(params=["aws", "google"])
def kms(request: pytest.FixtureRequest) -> Any:
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["2", "1.3"])
def freeze(request: pytest.FixtureRequest) -> list[str]:
    return ["-v", "freeze", "small.csv", "-o", ARCHIVE, "--format", request.param]


def test_each_command_costs_one_call(product: Product, kms: Kms, freeze: list[str]) -> None:
    flag = ("--kms", kms.new_key())
    product.write("more.csv", "site,depth\nTalik,7\n")
    for command in (freeze, ["audit", ARCHIVE], ["verify", ARCHIVE], ["-v", "thaw", ARCHIVE]):
        kms.proxy.forget()
        product.run(*command, *flag)
        assert len(kms.proxy.requests) == 1
    product.run("append", ARCHIVE, "more.csv", *flag)
    kms.rotate(flag[1])
    assert product.run("thaw", ARCHIVE, *flag) == SMALL + b"Talik,7\n"
    assert b"Esker" not in (product.folder / ARCHIVE).read_bytes()


def test_the_archive_chooses_nothing(product: Product, kms: Kms, freeze: list[str]) -> None:
    right, wrong = kms.new_key(), kms.new_key()
    product.run(*freeze, "--kms", right)
    kms.proxy.forget()
    assert "--kms" in product.fail("thaw", ARCHIVE)
    product.run("audit", ARCHIVE)
    assert not kms.proxy.requests
    assert "the key is wrong" in product.fail("thaw", ARCHIVE, "--kms", wrong)
    assert all(wrong in request.path + request.body.decode() for request in kms.proxy.requests)
    assert product.run("thaw", ARCHIVE, "--kms", wrong, "--kms", right) == SMALL


def test_the_reference_reads_our_envelope_and_we_read_its_own(product: Product, kms: Kms) -> None:
    key, ours, theirs = kms.new_key(), str(product.folder / "ours"), str(product.folder / "theirs")
    product.run("freeze", "small.csv", "-o", ours, "--format", "1.3", "--kms", key)
    assert reference.unfreeze(ours, key=kms.reference_provider(key)).to_dict("list") == COLUMNS
    reference.freeze(pd.DataFrame(COLUMNS), theirs, key=kms.reference_provider(key))
    assert product.run("thaw", theirs, "--kms", key) == SMALL
    forms = [[reference.audit(path)[field] for field in ("kms", "key_id", "edek_size")] for path in (ours, theirs)]
    assert forms[0] == forms[1]


def test_any_name_of_an_aws_key_opens(product: Product, aws: Aws, freeze: list[str]) -> None:
    key = aws.new_key()
    alias = aws.new_alias(key)
    product.run(*freeze, "--kms", f"aws-kms://{alias}")
    for name in (alias, key, key.rpartition("/")[2], f"{key.rpartition(':')[0]}:{alias}", aws.new_alias(key)):
        assert product.run("thaw", ARCHIVE, "--kms", f"aws-kms://{name}") == SMALL

    aws.client.update_alias(AliasName=alias, TargetKeyId=aws.new_key())
    message = product.fail("thaw", ARCHIVE, "--kms", f"aws-kms://{alias}")
    assert (key if "2" in freeze else "alias was moved") in message


def test_the_uri_gives_the_region(product: Product, aws: Aws) -> None:
    key = aws.new_key("eu-north-1")
    product.run("freeze", "small.csv", "-o", ARCHIVE, "--kms", key)
    assert product.run("thaw", ARCHIVE, "--kms", key) == SMALL
    assert_signed(aws.proxy.requests, "kms", "eu-north-1")
    aws.proxy.forget()
    by_id = ("thaw", ARCHIVE, "--kms", f"aws-kms://{key.rpartition('/')[2]}")
    assert "no such key" in product.fail(*by_id)
    assert_signed(aws.proxy.requests, "kms", AWS_REGION)
    product.unset("AWS_REGION")
    assert "AWS_REGION" in product.fail(*by_id)


def test_rekey_moves_an_archive_between_services(product: Product, aws: Aws, google: Google) -> None:
    old, near, new = aws.new_key(), f"aws-kms://{aws.new_alias(aws.new_key())}", f"gcp-kms://{google.new_key()}"
    product.run("freeze", "small.csv", "-o", ARCHIVE, "--kms", old)
    assert "slot" in product.fail(
        "rekey", ARCHIVE, "--kms", old, "--add-kms", f"aws-kms://{aws.new_alias(old)}", code=2
    )
    product.run("rekey", ARCHIVE, "--kms", old, "--add-kms", near, "--add-kms", new)
    product.run("rekey", ARCHIVE, "--kms", near, "--kms", new, "--remove-slot", 0, "--rotate")
    for key in (near, new):
        assert product.run("thaw", ARCHIVE, "--kms", key) == SMALL
    assert "the key is wrong" in product.fail("thaw", ARCHIVE, "--kms", old)


def test_a_lost_key_is_explained_and_bars_no_other_slot(product: Product, kms: Kms) -> None:
    key = kms.new_key()
    product.run("keygen", "--recipient", "-o", "escrow.key")
    product.run("freeze", "small.csv", "-o", ARCHIVE, "--kms", key, "--key-file", "escrow.key")
    kms.disable(key)
    assert "disabled" in product.fail("thaw", ARCHIVE, "--kms", key)
    assert product.run("thaw", ARCHIVE, "--kms", key, "--key-file", "escrow.key") == SMALL
    assert "no such key" in product.fail("freeze", "small.csv", "-o", "b", "--kms", key[:-12] + "0" * 12)
    assert not (product.folder / "b").exists()


def test_faults_are_retried(product: Product, kms: Kms) -> None:
    throttled = answer(400, '{"__type":"ThrottlingException"}') if isinstance(kms, Aws) else answer(429)
    for position, fault in enumerate([throttled, answer(500), drop, cut_body()]):
        kms.proxy.inject(fault, skip=position)
    key = kms.new_key()
    product.run("freeze", "small.csv", "-o", ARCHIVE, "--kms", key)
    assert len(kms.proxy.requests) == 5 and product.run("thaw", ARCHIVE, "--kms", key) == SMALL


@pytest.mark.parametrize("change", [{"ciphertext": "AAAA"}, {"verifiedPlaintextCrc32c": False}])
def test_a_damaged_answer_locks_no_archive(product: Product, google: Google, change: dict[str, Any]) -> None:
    def damage(request: Request, service: Service) -> Reply | None:
        reply = service(request)
        return reply and replace(reply, body=json.dumps(json.loads(bytes(reply.body)) | change).encode())

    google.proxy.inject(damage)
    assert "damaged" in product.fail("freeze", "small.csv", "-o", ARCHIVE, "--kms", google.new_key())
    assert not (product.folder / ARCHIVE).exists()


def test_many_archives_cost_a_call_each(product: Product, google: Google) -> None:
    other, key = google.new_key(), google.new_key()
    (product.folder / "all").mkdir()
    for name in "abcd":
        product.run("freeze", "small.csv", "-o", f"all/{name}.permafrost", "--kms", other, "--kms", key)
    google.proxy.forget()
    assert product.run("thaw", "all/", "--kms", key).count(b"Esker") == len(google.proxy.requests) == 4


def test_jazmin_takes_no_key_service(product: Product, google: Google) -> None:
    assert "format 2" in product.fail("freeze", "small.csv", "-o", "a.jzm", "--kms", google.new_key(), code=2)
    assert not google.proxy.requests


def test_a_refusal_shows_its_code_and_never_its_text(product: Product, kms: Kms) -> None:
    text = {"message": "quoted"}
    bodies = {"__type": "AccessDeniedException", **text}, {"error": {"status": "PERMISSION_DENIED", **text}}
    kms.proxy.inject(answer(403, json.dumps(bodies[isinstance(kms, Google)])))
    message = product.fail("-v", "freeze", "small.csv", "-o", ARCHIVE, "--kms", kms.new_key())
    assert "they need" in message and "denied" in message.lower() and "quoted" not in message
