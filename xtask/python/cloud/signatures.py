"""moto accepts any signature, so botocore checks ours."""

from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from .servers.wire import Request
from .stores import AWS_KEY_ID, AWS_SECRET


def assert_signed(requests: list[Request], service: str, region: str) -> None:
    assert requests
    signer = (S3SigV4Auth if service == "s3" else SigV4Auth)(Credentials(AWS_KEY_ID, AWS_SECRET), service, region)
    for request in requests:
        fields = request.headers["authorization"].removeprefix("AWS4-HMAC-SHA256 ").split(",")
        stated = dict(field.strip().split("=") for field in fields)
        headers = {name: request.headers[name] for name in stated["SignedHeaders"].split(";")}
        copy = AWSRequest(request.method, f"http://{headers['host']}{request.target}", headers, request.body)
        copy.context["timestamp"] = headers["x-amz-date"]
        signature = signer.signature(signer.string_to_sign(copy, signer.canonical_request(copy)), copy)
        assert (stated["Credential"], stated["Signature"]) == (signer.scope(copy), signature)
