"""Every test runs in an empty folder of its own, with no key in the environment."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import boto3
import pyarrow as pa
import pytest
from moto.server import ThreadedMotoServer

import permafrost_archive as pf


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PERMAFROST_KEY", raising=False)
    return tmp_path


@pytest.fixture
def cores() -> pa.Table:
    rows = range(300)
    sites = [["Esker", "Pingo", "O'Tarn", None][row % 4] for row in rows]
    return pa.table({"id": list(rows), "site": sites, "depth": [row / 8 for row in rows]})


@pytest.fixture
def frozen(cores: pa.Table) -> Path:
    """`cores`, in three chunks."""
    pf.freeze(cores, "cores.permafrost", chunk_rows=100, level="fast")
    return Path("cores.permafrost")


@pytest.fixture(scope="module")
def aws() -> Iterator[Any]:
    """An imitation of AWS on the loopback address, which the environment names to this process and its children."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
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
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "PERMAFROST_"))]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        yield boto3.Session(region_name="us-east-1")
    server.stop()
