"""URLs and key services, against an imitation of AWS on the loopback address."""

import os
from collections.abc import Iterator
from typing import Any

import boto3
import pyarrow as pa
import pytest
from moto.server import ThreadedMotoServer

import permafrost_archive as pf

URL = "s3://vault/cores.permafrost"


@pytest.fixture
def aws(monkeypatch: pytest.MonkeyPatch) -> Iterator[Any]:
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    yield boto3.Session(region_name="us-east-1")
    server.stop()


def test_an_object_is_locked_by_a_key_service_and_kept_cold(aws: Any, cores: pa.Table) -> None:
    aws.client("s3").create_bucket(Bucket="vault")
    kms = "aws-kms://" + aws.client("kms").create_key()["KeyMetadata"]["Arn"]
    with pytest.raises(pf.NotFoundError):
        pf.thaw(URL)
    pf.freeze(cores, URL, kms=kms)
    assert pf.thaw(URL, kms=kms) == pf.thaw("s3://vault/", kms=kms) == cores
    with pytest.raises(pf.EncryptionKeyError):
        pf.thaw(URL)
    with pytest.raises(pf.ExistsError):
        pf.freeze(cores, URL)

    pf.freeze(cores, URL, storage_class="GLACIER", force=True)
    with pytest.raises(pf.ColdError, match=r"restore\(\)"):
        pf.thaw(URL)
    assert pf.restore(URL, status=True) == {URL: "cold"}
    pf.restore(URL, days=1, tier="bulk")
    assert pf.thaw(URL) == cores
