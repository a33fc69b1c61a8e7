import compileall
import contextlib
import os
import sys
import tempfile

from tests.support.evidence import save
from tests.support.inputs import H100, manifest
from tests.support.places import PROGRAM, ROOT, TOOLS
from tools.bench import applier, campaigns, node_checks, workloads
from tools.bench.timing import median_cost, show, side_by_side

BUILD = [PROGRAM, "build", *H100]
SWEEP = ["--sweep", "--rounds", "1"]
JUDGE = [PROGRAM, "evaluate", "--transport", "efa", "--nodes", "2", "--threshold", ">= 300", "--log"]


def against_peers() -> None:
    sweep = [*SWEEP, *workloads.nodes(1024)]
    for name, flags, repeats, targets in (("one", [], 21, (3, None)), ("sweep", sweep, 7, (0.5, 0.1))):
        workloads.peers([*H100, *flags], name)
        commands = [
            [*BUILD, *flags],
            [TOOLS / "helm", "template", f"{name}-chart"],
            [TOOLS / "kustomize", "build", name],
        ]
        if flags:
            for run in manifest(name)["runs"]:
                save(run)
            commands.append([PROGRAM, "evaluate", name, "--evidence", "evidence"])
        ours, *others = side_by_side(commands, repeats)
        title = "512 runs" if flags else "One run"
        for peer, cost, target in zip(("helm template", "kustomize build"), others, targets, strict=False):
            if target:
                show(
                    f"{title}, times `{peer}`", ours.seconds / cost.seconds, target, f"{ours} against {cost}"
                )
            else:
                print(
                    f"| {title}, times `{peer}` | {ours.seconds / cost.seconds:.3g} "
                    f"| none | {ours} against {cost} |"
                )
        if flags:
            show("Evaluating them, times their build", others[2].seconds / ours.seconds, 3, str(others[2]))


def large_fleet() -> None:
    """Each build is to a new folder."""
    sweep = [*SWEEP, *workloads.nodes(1024)]
    workloads.peers([*H100, *sweep], "peer")
    build = [*BUILD, "--sweep", *workloads.nodes(10_000), "-o"]
    samples = [
        side_by_side(
            [[TOOLS / "helm", "template", "peer-chart"], [*build, folder], [PROGRAM, "verify", folder]], 1
        )
        for folder in (f"large-{number}" for number in range(5))
    ]
    helm, built, verified = map(median_cost, zip(*samples, strict=True))
    runs = len(manifest("large-0")["runs"])
    for what, cost, target in (("10,000 nodes to a folder", built, 0.5), ("`verify` of it", verified, 0.3)):
        ratio = (cost.seconds / runs) / (helm.seconds / 512)
        show(f"{what}: each run, times Helm's", ratio, target, f"{runs:,} runs in {cost}; 512 in {helm}")


def scaling() -> None:
    pairs = {
        "nodes (1,000 to 10,000; two rounds, to a folder)": [
            [*BUILD, "--sweep", *workloads.nodes(n, True), "-o", f"fleet-{n}"] for n in (1000, 10_000)
        ],
        "overlays (300 to 3,000)": [[*BUILD, *workloads.overlays(n)] for n in (300, 3000)],
        "log (50 to 500 MB)": [[*JUDGE, workloads.long_log(n)] for n in (50, 500)],
    }
    for what, commands in pairs.items():
        small, large = side_by_side(commands, 3)
        growth = max(large.seconds / small.seconds, large.megabytes / small.megabytes)
        show(f"Ten times the {what}, times the time or memory", growth, 12, f"{small} to {large}")
        if what.startswith("nodes"):
            show("10,000 nodes, peak MB", large.megabytes, 1000, "as kubectl prints them")
    show("500 MB log, MB/s", 500 / large.seconds, 200, f"{large.seconds:.1f} s", at_least=True)
    show("500 MB log, peak MB", large.megabytes, 100, "streamed")


if __name__ == "__main__":
    compileall.compile_dir(ROOT / "compiler", quiet=1)  # as pip does when it installs a wheel
    parts = {
        "peers": against_peers,
        "large-fleet": large_fleet,
        "scaling": scaling,
        "health": node_checks.judging_health,
        **applier.PARTS,
        **campaigns.PARTS,
    }
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["KUBECONFIG"] = f"{scratch}/none"
        print("| Measure | Result | Target | Detail |\n| --- | --- | --- | --- |")
        for part in sys.argv[1:] or parts:
            parts[part]()
