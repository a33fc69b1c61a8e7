"""`make fuzz`: feeds each parser mutations of good input. Anything but a clean refusal is a find.

Usage: python -m tools.fuzz [SECONDS [TARGET...]]
"""

import contextlib
import json
import random
import re
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from aicr_compile import InputError, Inputs, compile_bundle, evaluate, evaluate_log, render_report
from aicr_compile.compiler.pin.reference import parse_image
from aicr_compile.compiler.plan.hami import read_hami
from aicr_compile.compiler.plan.option_checks import parse_tolerations
from aicr_compile.core.duration import parse_duration
from aicr_compile.core.expression import ExpressionError, holds
from aicr_compile.core.files import decode
from aicr_compile.core.yamlread import parse_data
from aicr_compile.core.yamlwrite import dump
from aicr_compile.formats.threshold import parse_threshold
from aicr_compile.reports import FORMATS
from tests.evaluator.test_certifications import chain, row
from tests.evaluator.test_constraints import RANGE, SNAPSHOT
from tests.support.checks import AS_JSON, DISK_LOG, JSON_LOG, disk_read
from tests.support.evidence import save
from tests.support.inputs import BW, CRE_BW, PAIR, build, fleet, hami_node, recipe, write
from tests.support.places import ROOT

WORDS = [
    *"[]{}:,-&*!|>'\"#%\n\t\r\0 .e",
    "1e999",
    "nan",
    "-1",
    "9" * 400,
    "\ud800",
    "²",
    "{{x}}",
    "<<: ",
    "\x1b[",
    "# nThread",
    "N/A",
]
VALUES = [
    None,
    True,
    0,
    -1,
    2**70,
    1e308,
    "",
    " ",
    "x",
    "{{x}}",
    "{{gpuNetworks}}",
    "../x",
    "\n",
    [],
    {},
    [None],
    [[]],
    [{}],
    {"name": "x"},
    {"$each": 1},
]
H100 = {"service": "eks", "accelerator": "h100", "intent": "training"}
Target = Callable[[random.Random], object]


def mutate_text(text: str, rng: random.Random) -> str:
    for _ in range(rng.randint(1, 4)):
        cuts = [match.span() for match in re.finditer(r"\w+|\W", text[:20_000])] or [(0, 0)]
        (start, end), (other, _) = rng.choice(cuts), rng.choice(cuts)
        text = (
            text[:start]
            + rng.choice([rng.choice(WORDS), "", text[other : other + rng.randint(1, 200)]])
            + text[rng.choice([start, end]) :]
        )
    return text


def mutate_data(data: Any, rng: random.Random) -> Any:
    places = []

    def walk(holder: Any) -> None:
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            if isinstance(holder[key], dict | list):
                walk(holder[key])

    walk(data := json.loads(json.dumps(data)))
    (holder, key), (source, source_key) = rng.choice(places), rng.choice(places)
    if rng.random() < 0.2:
        del holder[key]
    else:
        holder[key] = json.loads(json.dumps(rng.choice([*VALUES, *[source[source_key]] * 5])))
    return data


def report_in_every_format(report: dict[str, Any]) -> None:
    for name in FORMATS:
        render_report(report, name).encode()


def fuzz_yaml(rng: random.Random) -> None:
    text = (
        rng.choice(sorted((ROOT / "catalog").glob("*.yaml"))).read_text()[:1500]
        if rng.random() < 0.7
        else json.dumps(fleet(1))
    )
    for data in parse_data(decode(mutate_text(text, rng).encode(errors="surrogatepass"), "f"), "f"):
        assert yaml.load(dump({"k": data}), yaml.CSafeLoader) == {"k": data}


def fuzz_values(rng: random.Random) -> None:
    text = mutate_text(rng.choice([RANGE, ">= 300 GB/s", "1h30m", "a=b:NoSchedule", "nvcr.io/a/b:1"]), rng)
    with contextlib.suppress(ExpressionError):
        holds(text, mutate_text("v1.34.3-gke.1", rng))
    for parse in (
        lambda: parse_threshold(text, "f", {"name": "busbw", "unit": "GB/s"}),
        lambda: parse_duration(text, "f"),
        lambda: parse_tolerations([text]),
        lambda: parse_image(text, "f"),
    ):
        with contextlib.suppress(InputError):
            parse()
    with contextlib.suppress(ValueError):
        read_hami(
            {
                key: mutate_text(value, rng)
                for key, value in hami_node("a", text=rng.random() < 0.5)["metadata"]["annotations"].items()
            },
            mutate_text("v2.10.0", rng),
        )


def fuzz_log(rng: random.Random) -> None:
    text = rng.choice(sorted((ROOT / "tests/evaluator/logs").glob("*.log"))).read_text()
    Path("input.log").write_bytes(mutate_text(text, rng).encode(errors="surrogatepass"))
    report_in_every_format(
        evaluate_log("input.log", transport=rng.choice(["efa", "ib", "nvls", "any"]), nodes=2, threshold="1")
    )


def fuzz_own_check(rng: random.Random) -> None:
    """A user's own check with one value changed, or its program's output."""
    folder = Path(tempfile.mkdtemp(dir="."))
    check, output = rng.choice([(disk_read(), DISK_LOG), (disk_read(**AS_JSON), JSON_LOG)])
    if rng.random() < 0.5:
        check = mutate_data(check, rng)
    write(folder / "catalog/check.yaml", {"kind": "Catalog", "checks": [check]})
    Path("input.log").write_bytes(mutate_text(output, rng).encode(errors="surrogatepass"))
    report_in_every_format(evaluate_log("input.log", check="disk-read", threshold="1", data=[folder]))
    compile_bundle(Inputs(recipe=recipe({"disk-read": "1"})[1], data=[folder], gate=True)).files()


def fuzz_node_tool(rng: random.Random) -> None:
    """The output of nvidia-smi, DCGM or nvbandwidth, changed as text or, where it is JSON, as data."""
    path = rng.choice(sorted((ROOT / "tests/evaluator/node-checks").glob("*/*")))
    text = path.read_text()
    if path.suffix == ".json" and rng.random() < 0.7:
        text = json.dumps(mutate_data(json.loads(text), rng))
    else:
        text = mutate_text(text, rng)
    Path("input.log").write_bytes(text.encode(errors="surrogatepass"))
    check = {"dcgm": "dcgm-diag", "nvbandwidth": "gpu-copy-bw", "nvidia-smi": "gpu-health"}[path.parent.name]
    report_in_every_format(
        evaluate_log("input.log", check=check, accelerator="h100", parameters={"gpusPerNode": "4"})
    )


def fuzz_aiperf(rng: random.Random) -> None:
    """An export of aiperf, with one value changed."""
    text = rng.choice(sorted((ROOT / "tests/evaluator/aiperf").glob("*.json"))).read_text()
    text = json.dumps(mutate_data(json.loads(text), rng)) if rng.random() < 0.8 else mutate_text(text, rng)
    Path("input.log").write_bytes(text.encode(errors="surrogatepass"))
    report_in_every_format(evaluate_log("input.log", check="inference-perf", threshold=">= 1"))


def fuzz_compiler(rng: random.Random) -> None:
    """An overlay, a catalog file, a user's runtime or an inventory, with one value changed."""
    folder, choice = Path(tempfile.mkdtemp(dir=".")), rng.randrange(4)
    inputs: dict[str, Any] = H100 | {"node_names": ["a", "b"]}
    if choice == 0:
        source = rng.choice(
            [ROOT / "overlays/h100-eks-training.yaml", *(ROOT / "examples/cre/overlays").iterdir()]
        )
        write(folder / "overlays" / source.name, mutate_data(yaml.safe_load(source.read_text()), rng))
        inputs["os"] = "ubuntu"
    elif choice == 1:
        source = rng.choice(sorted((ROOT / "catalog").rglob("*.yaml")))
        write(folder / "catalog" / source.name, mutate_data(yaml.safe_load(source.read_text()), rng))
        inputs |= rng.choice(
            [
                {"gate": True},
                {"service": "gke", "os": "cos", "parameters": {"gpuNetworks": "a,b,c,d,e,f,g,h"}},
                {"accelerator": "gb200"},
            ]
        )
    elif choice == 2:
        runtime = mutate_data(yaml.safe_load((ROOT / "tests/support/recipes/runtime.yaml").read_text()), rng)
        inputs = {"recipe": recipe({BW: "1", "nccl-benchmark-runtime": yaml.safe_dump(runtime)})[1]}
    else:
        inputs = {
            "intent": "training",
            "inventory": write("nodes.json", json.dumps(mutate_data({"items": fleet(2, hami_node)}, rng))),
        }
    compile_bundle(Inputs(**inputs, data=[folder])).files()


def fuzz_evidence(rng: random.Random) -> None:
    """run.json or a snapshot, with one value changed."""
    if not Path("bundle").exists():
        constraints = {
            "K8s.server.version": ">= 1",
            "GPU.card[id=A].model": "x",
            "NodeTopology.gpu-nodes.label": "pool=x",
        }
        for run in build(
            *recipe({BW: "1", CRE_BW: "1"}, constraints=constraints), *PAIR, "--sweep", out="bundle"
        )["runs"]:
            save(
                run,
                folder="good",
                cre=chain("BandwidthMeasurement", row("480")),
                startedAt="2026-01-01T00:00:00Z",
                finishedAt="2026-01-01T00:00:01Z",
            )
    for path in Path("good").glob("*/*"):
        write(
            "changed" / path.relative_to("good"),
            json.dumps(mutate_data(json.loads(path.read_text()), rng))
            if path.suffix == ".json"
            else path.read_text(),
        )
    report_in_every_format(
        evaluate("bundle", "changed", snapshot=write("snapshot.yaml", mutate_data(SNAPSHOT, rng)))
    )


TARGETS: dict[str, Target] = {
    "yaml": fuzz_yaml,
    "values": fuzz_values,
    "log": fuzz_log,
    "own-check": fuzz_own_check,
    "node-tool": fuzz_node_tool,
    "aiperf": fuzz_aiperf,
    "compiler": fuzz_compiler,
    "evidence": fuzz_evidence,
}


def main(seconds: str = "120", *names: str) -> int:
    finds: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name in names or TARGETS:
            end, seed = time.monotonic() + float(seconds), 0
            while time.monotonic() < end:
                try:
                    TARGETS[name](random.Random(seed := seed + 1))
                except InputError:
                    pass
                except Exception as error:
                    frames = [
                        frame
                        for frame in traceback.extract_tb(error.__traceback__)
                        if "site-packages" not in frame.filename
                    ]
                    finds.setdefault(
                        f"{frames[-1].filename}:{frames[-1].lineno}", f"{name}, seed {seed}: {error!r:.200}"
                    )
            print(f"{name}: {seed:,} inputs", flush=True)
    for place, find in finds.items():
        print(f"{place}: {find}")
    return bool(finds)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
