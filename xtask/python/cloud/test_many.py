"""Prefixes and globs."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from azure.storage.blob import generate_container_sas
from moto.core import DEFAULT_ACCOUNT_ID
from moto.s3.models import s3_backends

from .product import Product
from .servers.emulators import AZURE_ACCOUNT, AZURE_KEY
from .servers.proxy import ALWAYS, drop
from .servers.wire import Reply, Request, Service
from .stores import S3, Azure, Google, Store
from .tables import CONTAINERS, Sample


def is_listing(request: Request) -> bool:
    return "list-type" in request.query or request.query.get("comp") == "list"


def put_month(product: Product, store: Store, key: str, month: int, container: str = "2") -> None:
    text = b"month,depth\n%d,%d\n" % (month, month * 10)
    store.put(key, product.run("freeze", "-", "-o", "-", "--format", container, stdin=text))


def test_a_prefix_or_a_glob_is_one_table(product: Product, store: Store) -> None:
    for month, container in enumerate(CONTAINERS, 1):
        put_month(product, store, f"2026/{month}.{'jzm' if container == 'jzm' else 'permafrost'}", month, container)
    put_month(product, store, "2026-old/4.permafrost", 4)
    store.put("2026/notes.txt", b"no archive")
    assert product.run("thaw", store.url("2026/")) == b"month,depth\n1,10\n2,20\n3,30\n"
    assert product.run("thaw", store.url("2026/*.permafrost")) == b"month,depth\n1,10\n2,20\n"
    assert product.run("thaw", store.url("*/[14].permafrost"), "--where", "month > 2") == b"month,depth\n4,40\n"
    assert "no archive" in product.fail("thaw", store.url("2025/"))


def test_sql_asks_an_object_or_a_prefix(product: Product, store: Store) -> None:
    for month in (1, 2, 3):
        product.write("cores.csv", f"month,depth\n{month},{month * 10}\n")
        store.put(f"2026/{month}.permafrost", product.run("freeze", "cores.csv", "-o", "-"))
    query = b"SELECT sum(depth) AS depth FROM cores WHERE month > 1;"
    assert product.run("sql", store.url("2026/2.permafrost"), stdin=query) == b"depth\n20\n"
    assert product.run("sql", store.url("2026/"), stdin=query) == b"depth\n50\n"


@pytest.mark.parametrize("scheme", ["s3", "gs"])
def test_a_listing_goes_past_a_thousand_keys(request: pytest.FixtureRequest, product: Product, scheme: str) -> None:
    store: Store = request.getfixturevalue(scheme)
    for key in (f"all/m-{number}.txt" for number in range(1050)):
        if isinstance(store, S3):
            # Through HTTP, this would be most of the suite's time.
            s3_backends[DEFAULT_ACCOUNT_ID]["aws"].put_object(store.bucket, key, b"x")
        else:
            store.put(key, b"x")
    put_month(product, store, "all/a.permafrost", 1)
    put_month(product, store, "all/z.permafrost", 2)
    store.proxy.inject(drop, lambda request: "continuation-token" in request.query)
    assert product.run("thaw", store.url("all/*.permafrost")) == b"month,depth\n1,10\n2,20\n"
    assert sum("continuation-token" in request.query for request in store.proxy.requests) == 2


def test_azures_listing_goes_past_a_page(product: Product, az: Azure) -> None:
    """A page has 5,000 blobs, so the proxy asks for fewer, which a shared access signature allows."""

    def shorten(request: Request, service: Service) -> Reply | None:
        return service(replace(request, target=f"{request.target}&maxresults=2"))

    expiry = datetime.now(UTC) + timedelta(hours=1)
    query = generate_container_sas(AZURE_ACCOUNT, az.bucket, AZURE_KEY, permission="rl", expiry=expiry)
    product.environment |= az.connection(f"SharedAccessSignature={query}")
    for month in range(1, 6):
        put_month(product, az, f"{month}.permafrost", month)
    az.proxy.inject(shorten, is_listing, times=ALWAYS)
    assert product.run("thaw", az.url(""), "--columns", "month") == b"month\n1\n2\n3\n4\n5\n"
    assert sum(map(is_listing, az.proxy.requests)) == 3


def test_other_programs_keys_do_not_stop_a_listing(product: Product, store: Store) -> None:
    for key in ("all/", "all/empty.permafrost/", "all/logs//x.txt", "all/_SUCCESS"):
        store.put(key, b"")
    put_month(product, store, "all/<a> & b.permafrost", 1)
    for name in ("all/", "all/*.permafrost"):
        assert product.run("thaw", store.url(name)) == b"month,depth\n1,10\n"
    put_month(product, store, "all/x//b.permafrost", 2)
    assert "cannot be used" in product.fail("thaw", store.url("all/"), code=2)


def test_an_archive_that_cannot_match_is_only_opened(product: Product, gs: Google, sample: Sample) -> None:
    for name in "abc":
        gs.put(f"{name}.permafrost", sample.archives["2"])
    assert product.run("thaw", gs.url(""), "--where", "id < 0") == b"id,site,noise\n"
    assert len(gs.proxy.requests) <= 1 + 3 * 2


def test_audit_and_verify_go_on_past_a_bad_archive(product: Product, store: Store, sample: Sample) -> None:
    put_month(product, store, "a.permafrost", 1)
    store.put("b.permafrost", sample.archives["2"][:50_000])
    put_month(product, store, "c.permafrost", 3)
    for command in ("audit", "verify"):
        printed = product.tell(command, store.url(""), code=1)
        assert all(f"{name}.permafrost" in printed for name in "abc")
