"""How much of each command one thread must do alone, which bounds what more cores can gain."""

import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .jobs import jobs_for
from .shapes import Table

# The threads of the pool, which grows with the cores. Each other thread is a stage of its own.
WORKER = "worker-"
POLL_SECONDS = 0.002
RUNS = 3
# Making these inputs takes minutes.
LEFT_OUT = ("freeze xlsx",)


@dataclass(frozen=True)
class Share:
    cpu_seconds: float
    busiest_stage_seconds: float

    @property
    def serial(self) -> float:
        return self.busiest_stage_seconds / self.cpu_seconds


def stage_seconds(process: int) -> dict[str, float]:
    """The CPU time so far of each thread outside the pool."""
    seconds = {}
    for thread in Path(f"/proc/{process}/task").iterdir():
        try:
            if not (thread / "comm").read_text().startswith(WORKER):
                seconds[thread.name] = int((thread / "schedstat").read_text().split()[0]) / 1e9
        except (FileNotFoundError, ProcessLookupError):
            continue
    return seconds


def share_of(command: Sequence[str | Path]) -> Share:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    stages: dict[str, float] = {}
    has_ended = False
    while not has_ended:
        time.sleep(POLL_SECONDS)
        # Until it is reaped, its main thread still shows its final time.
        has_ended = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
        stages |= stage_seconds(process.pid)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit(f"{command} failed")
    return Share(usage.ru_utime + usage.ru_stime, max(stages.values()))


def measure(table: Table) -> Iterator[tuple[str, Share]]:
    for job in jobs_for(table):
        if job.name not in LEFT_OUT:
            shares = [share_of([table.binary, *job.arguments()]) for _ in range(RUNS)]
            yield job.name, min(shares, key=lambda share: share.cpu_seconds)
            table.discard()
