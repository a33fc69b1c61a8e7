"""The bundle's Lua in a Lua interpreter, and its CEL in a CEL library."""

from pathlib import Path

import celpy
import pytest
from lupa.lua51 import LuaRuntime  # Argo CD's interpreter speaks Lua 5.1

from tests.standins.trainer import condition
from tests.support.commands import cli, load_all
from tests.support.inputs import CRE, PAIR, build, of_kind


def having(*true, false=()):
    return {
        "status": {
            "conditions": [
                *(condition(name, "Why") for name in true),
                *(condition(name, "Not", "False") for name in false),
            ]
        }
    }


WAITING = [{}, {"status": {}}, having(), having(false=["Complete", "Succeeded", "Failed"])]
STATES = [
    *((kind, body, "waiting") for kind in ("TrainJob", "Certification") for body in WAITING),
    ("TrainJob", {"status": {"jobsStatus": [{"name": "node", "active": 1}]}}, "waiting"),
    ("TrainJob", having("Complete", false=["Suspended"]), "passed"),
    ("TrainJob", having("Failed"), "failed"),
    ("Certification", having("InProgress", false=["Succeeded", "Failed"]), "waiting"),
    ("Certification", having("Succeeded", false=["InProgress", "Failed"]), "passed"),
    ("Certification", having("Failed", false=["Succeeded"]), "failed"),
    ("Certification", having("Succeeded", "ValidationFailed"), "failed"),
]


def by_argocd(script, item):
    lua = LuaRuntime()
    lua.globals().obj = lua.table_from(item, recursive=True)
    health = lua.execute(script)
    assert health.message
    return health.status


def by_flux(rules, item):
    """Flux tries `failed`, then `current`. An error, as from a missing status, leaves it waiting."""
    environment = celpy.Environment()
    for name in (name for name in ("failed", "current") if name in rules):
        try:
            if environment.program(environment.compile(rules[name])).evaluate(
                {key: celpy.json_to_cel(value) for key, value in item.items()}
            ):
                return name
        except celpy.CELEvalError:
            assert "status" not in item
            break
    return "waiting"


@pytest.mark.parametrize("sweep", [[], ["--sweep"]], ids=["single", "sweep"])
def test_lua(sweep):
    flags = [*CRE, *PAIR, *sweep, "--format", "argocd"]
    build(*flags)
    objects, scripts = (
        cli("build", *flags).documents,
        load_all(Path("out/argocd/argocd-cm.yaml").read_text())[0]["data"],
    )
    for kind, body, state in [*STATES, ("TrainJob", having("Suspended"), "suspended")]:
        item = of_kind(objects, kind)[0] | body
        script = scripts[f"resource.customizations.health.{item['apiVersion'].split('/')[0]}_{kind}"]
        expected = {
            "waiting": "Progressing",
            "passed": "Healthy",
            "suspended": "Suspended",
            "failed": "Healthy" if sweep else "Degraded",
        }
        assert by_argocd(script, item) == expected[state], (kind, body)


@pytest.mark.parametrize("sweep", [[], ["--sweep"]], ids=["single", "sweep"])
def test_cel(sweep):
    build(*CRE, *PAIR, *sweep, "--format", "flux")
    checked = set()
    for step in load_all(Path("out/flux/chain.yaml").read_text()):
        advances = sweep and "verdict" not in step["metadata"]["name"]
        for rules in step["spec"].get("healthCheckExprs", ()):
            for kind, body, state in (row for row in STATES if row[0] == rules["kind"]):
                assert (
                    by_flux(rules, body)
                    == {
                        "waiting": "waiting",
                        "passed": "current",
                        "failed": "current" if advances else "failed",
                    }[state]
                )
                checked.add((kind, bool(advances)))
    assert len(checked) == (4 if sweep else 2)
