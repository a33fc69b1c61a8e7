"""`run` on large fleets: its threads, descriptors, memory, requests and time."""

import os
import random
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tests.standins.api import simulated_api
from tests.standins.cluster import simulated_cluster
from tests.support.crds import crds
from tests.support.inputs import BW, build, fleet, inventory, recipe
from tests.support.places import PROGRAM
from tools.bench.timing import show


class Peak(NamedTuple):
    seconds: float
    threads: int
    descriptors: int
    megabytes: float


def sweep(size: int, rounds: int, timeout: str = "30m") -> list[dict]:
    flags = [*recipe({BW: ">= 300"}, timeout=timeout), *inventory(fleet(size)), "--sweep", "--rounds", rounds]
    return build(*flags, out=f"sweep-{size}")["runs"]


def measure(size: int, *flags: str, exit_code: int = 0, tick: Callable[[], None] = lambda: None) -> Peak:
    """Looks into /proc twenty times a second."""
    command = [PROGRAM, "run", f"sweep-{size}", "--evidence", f"evidence-{time.time()}", *flags]
    threads = descriptors = kilobytes = 0
    with Path("run.log").open("w") as log:
        started, process = time.monotonic(), subprocess.Popen(command, stdout=log, stderr=log)
    while process.poll() is None:
        with suppress(OSError, KeyError):  # It has just ended.
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            status = dict(line.split()[:2] for line in lines if line.startswith(("Threads", "VmHWM")))
            threads, kilobytes = max(threads, int(status["Threads:"])), max(kilobytes, int(status["VmHWM:"]))
            descriptors = max(descriptors, len(list(Path(f"/proc/{process.pid}/fd").iterdir())))
        tick()
        time.sleep(0.05)
    if process.returncode != exit_code:
        raise SystemExit(f"run exited with {process.returncode}:\n{Path('run.log').read_text()[-3000:]}")
    return Peak(time.monotonic() - started, threads, descriptors, kilobytes * 1024 / 1e6)


def show_peak(what: str, peak: Peak, megabytes: int) -> None:
    show(f"{what}: threads", peak.threads, 64, f"{peak.seconds:.0f} s in all")
    show(f"{what}: descriptors", peak.descriptors, 256, "")
    show(f"{what}: peak MB", peak.megabytes, megabytes, "with the report")


def on_the_real_control_plane() -> None:
    """No run ends before all 1,000 are live."""
    sweep(2000, rounds=1)
    Path("plane").mkdir()
    with simulated_cluster(Path("plane").resolve(), crds()) as cluster:
        cluster.write_kubeconfig(Path(os.environ["KUBECONFIG"]))
        cluster.set_nodes(fleet(2000))
        cluster.script.hang = True

        def let_them_end() -> None:
            cluster.script.hang &= len(cluster.kubelet.running) < 3000

        # The stand-ins take the runs one by one, on the cores that the control plane needs too.
        peak = measure(2000, "--grace", "10m", "--teardown-timeout", "20m", tick=let_them_end)
    show_peak("2,000 nodes, 1,000 runs live, real control plane", peak, 500)


def on_the_simulated_api() -> None:
    """No run ends before all are live."""
    peaks = {}
    for size in (1000, 10_000):
        runs = sweep(size, rounds=1)
        with simulated_api(fleet(size), Path(os.environ["KUBECONFIG"])) as api:
            api.behaviour.held = True

            def let_them_end(api=api, runs=runs) -> None:
                api.behaviour.held &= api.live_runs() < len(runs)

            peaks[size] = measure(size, "--skip-preflight", "--qps", "5000", tick=let_them_end)
    show_peak("10,000 nodes, 5,000 runs live, simulated API", peaks[10_000], 1000)
    small, large = (peak.seconds for peak in peaks.values())
    show("Ten times the nodes, times the time of `run`", large / small, 12, f"{small:.0f} s to {large:.0f} s")
    requests = api.requests.total() - api.requests["PUT", "leases"]
    show("Requests for each run, Lease renewals aside", requests / len(runs), 25, "with the shared ones")


def with_hangs() -> None:
    """A sound run takes 20 s, and a hung one 150 s."""
    runs = sweep(200, rounds=3, timeout="150s")
    hung = [run["nodes"] for run in random.Random(1).sample(runs, len(runs) // 50)]
    with simulated_api(fleet(200), Path(os.environ["KUBECONFIG"])) as api:
        api.behaviour.seconds, api.behaviour.hangs = 20, lambda nodes: nodes in hung
        peak = measure(200, "--skip-preflight", exit_code=1)
    busy_until: dict[str, float] = {}  # had every run started the moment that its nodes were free
    for stay in api.stays:
        end = max(busy_until.get(node, 0) for node in stay.nodes) + stay.end - stay.start
        busy_until |= dict.fromkeys(stay.nodes, end)
    chain = max(busy_until.values())
    detail = f"{peak.seconds:.0f} s against {chain:.0f} s"
    show("A sweep in which 2% of runs hang, times its longest chain", peak.seconds / chain, 1.15, detail)


PARTS = {
    "simulated-api": on_the_simulated_api,
    "hangs": with_hangs,
    "control-plane": on_the_real_control_plane,
}
