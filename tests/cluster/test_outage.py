"""An API server that answers nothing but 503 for longer than a request's own patience."""

import math
import time

import pytest

from aicr_compile.applier.retrying import PATIENCE
from tests.cluster.helpers import launcher_runs, namespace, start_run
from tests.support.commands import finish
from tests.support.controlplane import eventually
from tests.support.inputs import H100, build, fleet, inventory
from tests.support.proxy import Fault

pytestmark = pytest.mark.cluster


def test_runs_that_end_during_an_outage_keep_their_results(cluster, proxy):
    """One ends unseen, and its time limit passes meanwhile. The other is being saved as it starts."""
    cluster.set_nodes(fleet(4))
    cluster.script.hang = True
    unseen, _ = build(*H100, *inventory(fleet(4)), "--sweep", "--rounds", "1")["runs"]
    process = start_run("--timeout", "60s")
    eventually(lambda: all(launcher_runs(cluster, namespace(index=index)) for index in (0, 1)))
    proxy.faults.append(Fault("/events", 503, times=math.inf))
    cluster.script.hung_nodes, cluster.script.hang = set(unseen["nodes"]), False
    eventually(lambda: any(request.status == 503 for request in proxy.requests))
    proxy.faults.append(Fault("", 503, times=math.inf))
    proxy.cut()
    cluster.script.hung_nodes = set()
    time.sleep(PATIENCE + 15)
    proxy.faults.clear()
    done = finish(process).ok()
    assert "could not be read" not in done.err
