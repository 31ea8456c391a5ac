"""A catalog of objects, some of which are cold."""

import json
from typing import Any

from .product import Product
from .stores import S3, Azure, Store, Web, is_read

CATALOG = "catalog.permafrost"
MARCH = "max_time >= '2027-03-01' AND min_time < '2027-04-01'"


def freeze(product: Product, store: Store, month: int, *flags: str) -> str:
    url = store.url(f"vault/{month}.permafrost")
    product.run("freeze", product.write(f"{month}.csv", f"day\n2027-{month:02}-15\n"), "-o", url, *flags)
    return url


def rows(product: Product, table: str, columns: str, *flags: str, catalog: str = CATALOG) -> list[list[Any]]:
    lines = product.run("thaw", catalog, "--table", table, "--columns", columns, "--to", "jsonl", *flags).splitlines()
    return [[json.loads(line).get(column) for column in columns.split(",")] for line in lines]


def opened(store: Store) -> set[str]:
    paths = {request.path for request in store.proxy.requests if is_read(request)}
    return {path.rsplit("/", 1)[1] for path in paths if path.endswith(".permafrost")}


def test_a_later_run_reads_only_the_objects_that_changed(product: Product, store: Store) -> None:
    catalog = store.url(f"vault/{CATALOG}")
    february = freeze(product, store, 2, "--storage-class", store.cool_class)
    freeze(product, store, 3)
    product.run("catalog", store.url("vault/"), "-o", catalog)
    freeze(product, store, 3, "--force", "--comment", "corrected")
    store.proxy.forget()
    assert "2 archives (1 new or changed)" in product.tell("catalog", store.url("vault/"), "-o", catalog)
    assert opened(store) == {CATALOG, "3.permafrost"}
    first, second = rows(product, "archives", "comment,archive,storage_class,bytes", catalog=catalog)
    assert first == ["", february, store.cool_class, len(store.get("vault/2.permafrost"))]
    assert second[0] == "corrected"


def test_what_was_known_stays_while_objects_are_cold(product: Product, s3: S3) -> None:
    _, march = (freeze(product, s3, month) for month in (2, 3))
    update = ("catalog", s3.url("vault/"), "-o", CATALOG)
    product.run(*update)
    s3.put("vault/3.permafrost", s3.get("vault/3.permafrost"), StorageClass="DEEP_ARCHIVE")
    april = freeze(product, s3, 4, "--storage-class", "GLACIER")
    s3.proxy.forget()
    assert f"cold before it could be opened: {april}" in product.tell(*update)
    assert not opened(s3)
    assert rows(product, "columns", "archive,state,storage_class", "--where", MARCH) == [
        [march, "cold", "DEEP_ARCHIVE"]
    ]
    assert rows(product, "archives", "state,up_to_date") == [["ready", True], ["cold", True], ["cold", False]]

    product.run("restore", april)
    s3.client.delete_object(Bucket=s3.bucket, Key="vault/2.permafrost")
    assert "2.permafrost is in the catalog, and no longer" in product.fail(*update)
    assert rows(product, "files", "path,state") == [["2.csv", "missing"], ["3.csv", "cold"], ["4.csv", "ready"]]


def test_azures_archive_tier_is_cold(product: Product, az: Azure) -> None:
    freeze(product, az, 3)
    product.run("catalog", az.url("vault/"), "-o", CATALOG)
    az.move_to_archive_tier("vault/3.permafrost")
    product.run("catalog", az.url("vault/"), "-o", CATALOG)
    assert rows(product, "files", "path,state,storage_class") == [["3.csv", "cold", "Archive"]]


def test_a_signature_is_not_recorded(product: Product, web: Web) -> None:
    url = web.holding(product.run("freeze", "small.csv", "-o", "-"))
    product.run("catalog", f"{url}?sig=secret", "-o", CATALOG)
    assert rows(product, "files", "archive,path") == [[url, "small.csv"]]
