"""The servers, the buckets and the binary, as fixtures."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import pytest

from . import tables
from .product import Product
from .servers import emulators
from .servers.proxy import Proxy
from .servers.wire import LOOPBACK, Reply, serving
from .stores import S3, SECRETS, Azure, Google, Readable, Web
from .tables import Sample

BINARY, AZURITE = Path(os.environ["PERMAFROST_BINARY"]), os.environ["AZURITE_SCRIPT"]
AnyStore = TypeVar("AnyStore", bound=Readable)


@pytest.fixture(scope="session", autouse=True)
def outside(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Proxy]:
    """Scrubs the environment, and names a proxy that refuses whatever is meant for a host other than the loopback."""
    trap = Proxy(lambda _: Reply(403))
    with serving(trap) as url, pytest.MonkeyPatch.context() as patch:
        for name in set(os.environ) - {"PATH", "PYTEST_CURRENT_TEST"}:
            patch.delenv(name)
        for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
            patch.setenv(name, url)
        patch.setenv("NO_PROXY", LOOPBACK)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        yield trap


@pytest.fixture(autouse=True)
def nothing_leaves_the_machine(outside: Proxy) -> Iterator[None]:
    outside.forget()
    yield
    assert not outside.requests


def new_product(folder: Path) -> Product:
    """Its PATH has a shell alone, so that no cloud's own program is found."""
    for name in ("home", "bin"):
        (folder / name).mkdir()
    (folder / "bin/sh").symlink_to(shutil.which("sh") or "/bin/sh")
    proxies = {name: value for name, value in os.environ.items() if name.endswith("_PROXY")}
    return Product(BINARY, folder, {**proxies, "HOME": str(folder / "home"), "PATH": str(folder / "bin")}, {*SECRETS})


@pytest.fixture
def product(tmp_path: Path) -> Product:
    product = new_product(tmp_path)
    product.write("small.csv", tables.SMALL)
    return product


def new_sample(folder: Path, text: bytes, containers: tuple[str, ...]) -> Sample:
    product = new_product(folder)
    freeze = ("freeze", product.write("cores.csv", text), "-o", "-", "--chunk-rows", tables.CHUNK_ROWS)
    archives = {container: product.run(*freeze, *tables.quickly(container)) for container in containers}
    return Sample(folder / "cores.csv", archives)


@pytest.fixture(scope="session")
def sample(tmp_path_factory: pytest.TempPathFactory) -> Sample:
    """Thirty chunks and about a megabyte, which is far more than is read on opening."""
    return new_sample(tmp_path_factory.mktemp("sample"), tables.noisy(3000, 300), tables.CONTAINERS)


@pytest.fixture(scope="session")
def large(tmp_path_factory: pytest.TempPathFactory) -> Sample:
    """Three parts of the smallest size, and three requests to read."""
    return new_sample(tmp_path_factory.mktemp("large"), tables.noisy(1200, 9000), ("2",))


@pytest.fixture(scope="session")
def moto_port() -> Iterator[int]:
    with emulators.moto() as port:
        yield port


@pytest.fixture(scope="session")
def azurite_port() -> Iterator[int]:
    with emulators.azurite(AZURITE) as port:
        yield port


def connected(store: AnyStore, product: Product) -> Iterator[AnyStore]:
    with serving(store.proxy) as store.endpoint:
        product.environment |= store.environment()
        yield store
    assert all(rule.has_fired for rule in store.proxy.rules), "a fault was never injected"


@pytest.fixture
def s3(product: Product, moto_port: int) -> Iterator[S3]:
    yield from connected(S3(moto_port), product)


@pytest.fixture
def gs(product: Product) -> Iterator[Google]:
    yield from connected(Google(), product)


@pytest.fixture
def az(product: Product, azurite_port: int) -> Iterator[Azure]:
    yield from connected(Azure(azurite_port), product)


@pytest.fixture
def web(product: Product) -> Iterator[Web]:
    yield from connected(Web(), product)


@pytest.fixture(params=["s3", "gs", "az"])
def store(request: pytest.FixtureRequest) -> Any:
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["s3", "gs", "az", "web"])
def readable(request: pytest.FixtureRequest) -> Any:
    return request.getfixturevalue(request.param)


@pytest.fixture(params=tables.CONTAINERS)
def container(request: pytest.FixtureRequest) -> Any:
    return request.param
