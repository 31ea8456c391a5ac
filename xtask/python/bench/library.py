"""The Rust library with no Python, in the example `library` of permafrost-python."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def started(program: Path, table: Path, archive: Path) -> Iterator[Callable[[str], float]]:
    """Gives a function that takes `freeze LEVEL` or `thaw`, and returns the seconds. `table` is an Arrow file."""
    with subprocess.Popen([program, table, archive], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as rust:

        def ask(request: str) -> float:
            assert rust.stdin and rust.stdout
            print(request, file=rust.stdin, flush=True)
            return float(rust.stdout.readline())

        yield ask
