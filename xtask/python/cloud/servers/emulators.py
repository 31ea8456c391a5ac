"""The servers that others wrote: moto for S3, KMS and STS, and Azurite for Azure's blobs."""

import logging
import os
import re
import subprocess
import tempfile
import threading
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from .wire import LOOPBACK

AZURE_ACCOUNT, AZURE_KEY = "glacierbay", b64encode(b"the secret key of an invented Azure account").decode()


@contextmanager
def moto() -> Iterator[int]:
    """Yields the port."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server(LOOPBACK, 0, DomainDispatcherApplication(create_backend_app), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield server.port
    finally:
        server.shutdown()


@contextmanager
def azurite(script: str) -> Iterator[int]:
    """Yields the port."""
    command = ["node", script, "--blobHost", LOOPBACK, "--blobPort", "0", "--inMemoryPersistence"]
    command += ["--disableTelemetry", "--silent", "--skipApiVersionCheck"]
    environment = {"PATH": os.environ["PATH"], "AZURITE_ACCOUNTS": f"{AZURE_ACCOUNT}:{AZURE_KEY}"}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            addresses = (re.search(r"listens on http://.*:(\d+)", line) for line in server.stdout or ())
            address = next(filter(None, addresses), None)
            assert address, "Azurite did not start"
            yield int(address[1])
        finally:
            server.kill()
