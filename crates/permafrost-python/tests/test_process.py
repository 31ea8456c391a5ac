"""Signals, exceptions in streams, threads, `fork` and the end of the interpreter."""

import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest

import permafrost_archive as pf

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, named pipes and fork")


class Broken(Exception):
    pass


def press_ctrl_c_soon() -> None:
    """The timer's thread can run only if the GIL is released."""
    # A process that a shell started in the background begins by ignoring the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()


@pytest.mark.parametrize("container", ["2", "1.3", "jzm"])
def test_an_exception_in_a_stream_comes_out_as_it_is(cores: pa.Table, container: str) -> None:
    def stream() -> pa.RecordBatchReader:
        def batches() -> Iterator[pa.RecordBatch]:
            yield from cores.to_batches(50)
            raise Broken

        return pa.RecordBatchReader.from_batches(cores.schema, batches())

    with pytest.raises(Broken):
        pf.freeze(stream(), "t", format=container, chunk_rows=20)
    assert os.listdir() == []
    pf.freeze(cores, "t", format=container)
    with pytest.raises(Broken):
        pf.append("t", stream(), chunk_rows=20)
    assert (os.listdir(), pf.verify("t").rows) == (["t"], 300)


def test_an_exception_in_a_callback_cancels() -> None:
    def progress(_stage: str, done: int, _total: int | None) -> None:
        if done:
            raise Broken

    Path("t.csv").write_text("n\n1\n")
    with pytest.raises(Broken):
        pf.freeze("t.csv", "t", progress=progress)
    assert os.listdir() == ["t.csv"]


@posix
def test_ctrl_c_stops_the_slowest_level_and_leaves_nothing(cores: pa.Table) -> None:
    generator = random.Random(1)
    table = pa.table({"text": [generator.randbytes(500).hex() for _ in range(20_000)]})
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c_soon()
        pf.freeze(table, "t", level="max")
    assert os.listdir() == []
    assert pf.freeze(cores, "t")["rows"] == 300


@posix
def test_ctrl_c_stops_an_append_that_waits_for_another(frozen: Path, cores: pa.Table) -> None:
    import fcntl

    with frozen.open("rb") as held, pytest.raises(KeyboardInterrupt):
        fcntl.flock(held, fcntl.LOCK_EX)
        press_ctrl_c_soon()
        pf.append(frozen, cores)
    assert pf.append(frozen, cores)["total_rows"] == 600


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_forked_during_an_append_does_not_keep_its_lock(frozen: Path, cores: pa.Table) -> None:
    import fcntl

    context = multiprocessing.get_context("fork")
    release = context.Event()
    worker = context.Process(target=release.wait, daemon=True)

    def blocks() -> Iterator[pa.Table]:
        yield cores
        worker.start()
        yield cores

    pf.append(frozen, blocks())
    with frozen.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    release.set()
    worker.join()


def test_threads_share_an_archive(frozen: Path) -> None:
    archive = pf.open(frozen)
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda row: archive.read(where=f"id = {row}")["id"][0].as_py(), range(0, 300, 10)))
    assert found == list(range(0, 300, 10))


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_has_threads_of_its_own(frozen: Path, cores: pa.Table) -> None:
    archive = pf.open(frozen)
    begun = archive.batches()
    next(begun)

    def child() -> None:
        pf.freeze(archive, "copy")
        with pytest.raises(pf.UsageError, match="forked"):
            next(begun)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0
    assert pf.thaw("copy") == cores


def test_the_interpreter_ends_cleanly_with_work_in_progress(frozen: Path) -> None:
    program = f"""
import itertools, threading, numpy, pyarrow as pa, permafrost_archive as pf
archive = pf.open({str(frozen)!r})
batches, stream = archive.batches(), pa.RecordBatchReader.from_stream(archive)
next(batches), stream.read_next_batch()
busy = threading.Event()
def blocks():
    for count in itertools.count():
        yield pa.table({{"n": numpy.arange(1000)}})
        if count == 20:
            busy.set()
threading.Thread(target=lambda: pf.freeze(blocks(), "t", chunk_rows=1000, level="fast"), daemon=True).start()
busy.wait()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")
    assert os.listdir() == [frozen.name]
