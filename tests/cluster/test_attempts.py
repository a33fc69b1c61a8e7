"""What `run` and `collect` record of each attempt."""

from pathlib import Path

import pytest

from aicr_compile.core.hashing import sha256
from tests.cluster.helpers import namespace, record, run
from tests.standins import nccl
from tests.support.commands import spawn
from tests.support.evidence import codes, evaluate
from tests.support.inputs import H100, build, write

pytestmark = pytest.mark.cluster


def test_a_failure_then_a_pass_then_a_run_that_gets_nowhere(cluster):
    build(*H100)
    cluster.script.busbw = 112
    assert run().code == 1
    cluster.script.busbw = 480
    passed = run().ok()
    assert "failed-in-other-attempt" in codes(passed) and evaluate("--strict").code == 3
    assert passed.json["cluster"]["id"] == cluster.get("/api/v1/namespaces/kube-system")["metadata"]["uid"]
    logs = Path("evidence", namespace()).glob("*.log")
    assert record()["logs"] == {path.name: sha256(path.read_bytes()) for path in logs}

    run("--dry-run").ok()
    evaluate().ok()
    assert run("--copy-secret", "default/absent").code == 4
    assert codes(evaluate())[0] == "evidence-stale"
    assert [evaluate("--attempt", number).code for number in (1, 2, 3)] == [1, 0, 3]


def test_a_hand_saved_log_counts_only_if_it_is_newer_than_the_attempt(cluster):
    build(*H100)
    write(f"evidence/{namespace()}/launcher.log", nccl.log())
    evaluate().ok()
    assert spawn("collect", "out", "--evidence", "evidence").code == 3
    assert codes(evaluate()) == ["evidence-stale"]
    write(f"evidence/{namespace()}/launcher.log", nccl.log(busbw=481))
    evaluate().ok()
