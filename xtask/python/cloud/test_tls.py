"""HTTPS, with certificates from an authority of the test's own."""

import pytest

from .product import Product
from .servers.authority import Authority
from .servers.proxy import Proxy, cut_body
from .servers.wire import Reply, serving
from .stores import S3, Store, Web, aws_client, is_read
from .tables import SMALL, Sample


@pytest.fixture
def authority(product: Product) -> Authority:
    authority = Authority(product.folder / "ours.pem")
    product.environment["SSL_CERT_FILE"] = str(authority.file)
    return authority


def test_a_store_is_written_listed_and_read(product: Product, store: Store, authority: Authority) -> None:
    with serving(store.proxy, authority.server()) as store.endpoint:
        product.environment |= store.environment()
        product.run("freeze", "small.csv", "-o", store.url("a.permafrost"))
        assert product.run("thaw", store.url("")) == SMALL


def test_a_download_resumes(product: Product, web: Web, sample: Sample, authority: Authority) -> None:
    web.proxy.inject(cut_body(), is_read, skip=2)
    with serving(web.proxy, authority.server()) as web.endpoint:
        assert product.run("thaw", web.holding(sample.archives["2"])) == sample.text


def test_aws_takes_a_bundle_of_its_own(product: Product, s3: S3, moto_port: int, authority: Authority) -> None:
    other = Authority(product.folder / "other.pem")
    key = aws_client("kms", moto_port).create_key()["KeyMetadata"]["Arn"]
    with serving(s3.proxy, other.server()) as s3.endpoint:
        product.environment |= s3.environment() | {"AWS_CA_BUNDLE": str(other.file)}
        url = s3.url("a.permafrost")
        product.run("freeze", "small.csv", "-o", url, "--kms", key, "--storage-class", "GLACIER")
        product.run("restore", url)
        assert product.run("thaw", url, "--kms", key) == SMALL


@pytest.mark.parametrize("flaw", ["issuer", "name", "age"])
def test_a_bad_certificate_fails_at_once(product: Product, web: Web, authority: Authority, flaw: str) -> None:
    issuer = Authority(product.folder / "other.pem") if flaw == "issuer" else authority
    tls = issuer.server("127.0.0.2") if flaw == "name" else issuer.server(days_left=-1 if flaw == "age" else 1)
    with serving(web.proxy, tls) as web.endpoint:
        *log, error = product.fail("-v", "freeze", web.holding(SMALL, "a.csv"), "-o", "a.permafrost").splitlines()
    assert "is not trusted" in error and "SSL_CERT_FILE" in error
    assert sum("is not trusted" in line for line in log) == 1 and not web.proxy.requests


def test_a_redirect_to_plain_http_is_not_followed(product: Product, web: Web, authority: Authority) -> None:
    front = Proxy(lambda _: Reply(302, headers={"location": web.holding(SMALL, "a.csv")}))
    with serving(front, authority.server()) as url:
        assert "plain HTTP" in product.fail("freeze", f"{url}/a.csv", "-o", "a.permafrost")
    assert (len(front.requests), web.proxy.requests) == (1, [])
