"""URLs and key services, against an imitation of AWS on the loopback address."""

from typing import Any

import pyarrow as pa
import pytest

import permafrost_archive as pf

URL = "s3://vault/cores.permafrost"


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
