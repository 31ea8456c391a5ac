"""Times reads from a file, and from a loopback S3 endpoint that delays each request, then rewrites the figures."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cloud.servers.proxy import ALWAYS, Proxy, delay
from cloud.servers.web import Blob, Site
from cloud.servers.wire import LOOPBACK, serving

from . import flags, page

LEVELS = ("fast", "default")
HEADER = ["Level", "Archive, MB", "Read", "File, s", "S3, s", "Ratio", "Requests", "Fetched, MB"]
DELAY_MS, RUNS = 50, 3
# About a fiftieth of the archive.
SAMPLE_SCALE_PER_MB = 1 / 4000
READS = {
    "Whole thaw": [],
    "Query": ["--where", "l_orderkey BETWEEN 10000 AND 11000", "--columns", "l_shipdate,l_extendedprice"],
}


def freeze_lineitem(binary: Path, scale: float, level: str, archive: Path) -> None:
    generate = [str(Path(sys.executable).with_name("tpchgen-cli")), "csv", "--tables", "lineitem", "--stdout"]
    with subprocess.Popen([*generate, "-s", f"{scale:.5f}"], stdout=subprocess.PIPE) as generator:
        command = [str(binary), "freeze", "-", "-o", str(archive), "--level", level, "--force", "--quiet"]
        subprocess.run(command, stdin=generator.stdout, env={}, check=True)
    if generator.returncode != 0:
        archive.unlink()
        raise SystemExit("tpchgen-cli failed")


def archive_of_size(binary: Path, level: str, megabytes: int, cache: Path) -> Path:
    """A sample gives the scale. The archive is kept for later runs."""
    archive = cache / f"lineitem-{level}-{megabytes}.permafrost"
    if not archive.exists():
        with tempfile.TemporaryDirectory() as scratch:
            sample, scale = Path(scratch, "sample.permafrost"), SAMPLE_SCALE_PER_MB * megabytes
            freeze_lineitem(binary, scale, level, sample)
            freeze_lineitem(binary, scale * megabytes * 1e6 / sample.stat().st_size, level, archive)
    return archive


def measure(binary: Path, level: str, archive: Path) -> list[list[str]]:
    """A row of the table for each kind of read."""
    site = Site()
    site.blobs["bench/table.permafrost"] = Blob(memoryview(archive.read_bytes()))
    proxy = Proxy(site)
    proxy.inject(delay(DELAY_MS / 1000), times=ALWAYS)
    rows = []
    with serving(proxy) as endpoint:
        environment = {"AWS_ENDPOINT_URL": endpoint, "AWS_ALLOW_HTTP": "true", "AWS_REGION": "us-east-1"}
        environment |= {"AWS_ACCESS_KEY_ID": "bench", "AWS_SECRET_ACCESS_KEY": "bench", "NO_PROXY": LOOPBACK}

        def thaw(place: str, query: list[str]) -> tuple[float, bytes | None]:
            # A whole thaw checks its own digest, so only a query's rows are kept to compare.
            output = subprocess.PIPE if query else subprocess.DEVNULL
            proxy.forget()
            start = time.perf_counter()
            done = subprocess.run([str(binary), "thaw", place, *query], stdout=output, env=environment, check=True)
            return time.perf_counter() - start, done.stdout

        for read, query in READS.items():
            runs = [(thaw(str(archive), query), thaw("s3://bench/table.permafrost", query)) for _ in range(RUNS)]
            if any(near[1] != far[1] for near, far in runs):
                raise SystemExit("the rows from S3 differ from those of the file")
            local, remote = (min(seconds for seconds, _ in side) for side in zip(*runs, strict=True))
            cells = [f"`{level}`", f"{archive.stat().st_size / 1e6:.0f}", read, f"{local:.2f}", f"{remote:.2f}"]
            cells += [f"{remote / local:.2f}×", str(len(proxy.requests)), f"{proxy.bytes_served / 1e6:.1f}"]
            rows.append(cells)
            print(*cells, sep=" | ", flush=True)
    return rows


def main() -> None:
    parser = flags.parser(__doc__)
    parser.add_argument("--megabytes", type=int, required=True)
    arguments = parser.parse_args()

    archives = {
        level: archive_of_size(arguments.binary, level, arguments.megabytes, arguments.cache) for level in LEVELS
    }
    rows = [row for level, archive in archives.items() for row in measure(arguments.binary, level, archive)]
    page.rewrite(arguments.docs, "remote", f"{DELAY_MS} ms added to each request", [page.markdown(HEADER, rows)])


if __name__ == "__main__":
    main()
