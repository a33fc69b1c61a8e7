"""The example of a nightly CronJob: its objects, and its script under its own rights."""

import json
import os
from pathlib import Path

import pytest

from tests.standins.fleet import Fleet
from tests.support.commands import cli, tool
from tests.support.inputs import of_kind
from tests.support.places import PROGRAM, ROOT

pytestmark = pytest.mark.cluster
EXAMPLE = ROOT / "examples/nightly"


def test_its_rights_are_what_accept_needs():
    printed = cli("rbac", "accept", "--service-account", "acceptance/nightly").ok().out
    assert (EXAMPLE / "rights.yaml").read_text().partition("\n")[2] == printed


def test_two_nights(plane):
    plane.script.fleet = Fleet.of(2)
    plane.set_nodes(plane.script.fleet.items())
    plane.write_kubeconfig(Path("kubeconfig"))
    assert "Warning" not in tool("kubectl", "apply", "-k", EXAMPLE).ok().err
    (cron,) = of_kind(tool("kustomize", "build", EXAMPLE).documents, "CronJob")
    account = cron["spec"]["jobTemplate"]["spec"]["template"]["spec"]["serviceAccountName"]
    token = tool("kubectl", "create", "token", "-n", "acceptance", account).ok().out.strip()
    tool("kubectl", "config", "set-credentials", "nightly", "--token", token).ok()
    tool("kubectl", "config", "set-context", "--current", "--user", "nightly").ok()

    def night(date):
        environment = os.environ | {"NIGHT": date, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
        return tool("sh", EXAMPLE / "nightly.sh", env=environment)

    night("2026-01-01").ok()
    plane.script.fleet = None
    plane.script.busbw = 400
    second = night("2026-01-02")
    assert second.code == 1 and "Something got worse" in second.out
    assert json.loads(Path("2026-01-02/report.json").read_text())["verdict"] == "pass"
