"""What one command takes."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..measure import ENOUGH_SECONDS, MOST_RUNS


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float


def cost_of(binary: Path, arguments: Callable[[], Sequence[str | Path]]) -> Cost:
    """The best of several runs. GNU time starts the command, since a child of ours would inherit our peak memory."""
    costs: list[Cost] = []
    while len(costs) < MOST_RUNS and sum(cost.seconds for cost in costs) < ENOUGH_SECONDS:
        with tempfile.NamedTemporaryFile("r") as report:
            command = ["time", "-f", "%U %S %M", "-o", report.name, binary, *arguments()]
            start = time.perf_counter()
            done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
            seconds = time.perf_counter() - start
            if done.returncode != 0:
                raise SystemExit(f"{command[5:]} failed: {done.stderr}")
            user, system, peak_kib = map(float, report.read().split())
        costs.append(Cost(seconds, user + system, peak_kib / 1024))
    return min(costs, key=lambda cost: cost.seconds)
