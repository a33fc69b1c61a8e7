"""Writes a folder for each faulty node: its summary, its logs and the recipe."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from aicr_compile.core import limits
from aicr_compile.core.errors import input_error
from aicr_compile.core.files import inside, os_error, read_bytes, write_atomically
from aicr_compile.core.hashing import sha256
from aicr_compile.evaluator.evaluate import Evaluation
from aicr_compile.evaluator.evidence import EvidenceFolder
from aicr_compile.formats.bundle import CHECKSUMS, with_checksums
from aicr_compile.formats.record import NodeFacts
from aicr_compile.formats.report import ReportedRun
from aicr_compile.formats.stored import StoredBundle, listed_checksums
from aicr_compile.reports import rma
from aicr_compile.reports.figures import Figures

_SUMMARY = "summary.md"
_RECIPE = "recipe.yaml"


def write_rma(evaluation: Evaluation, bundle: StoredBundle, evidence: Sequence[Path], root: Path) -> int:
    """Returns how many nodes are faulty. Of a node that no longer is, what was written before is removed."""
    report = evaluation.report
    sweep = bundle.index.sweep
    faulty = {node.name: node for node in report.nodes or () if node.status == "faulty"}
    try:
        earlier = {
            path.name: _our_files(path) for path in root.glob("*") if path.is_dir() and not path.is_symlink()
        }
        for name in faulty:
            _refuse_to_overwrite(inside(root, name), earlier.get(name))
        root.mkdir(parents=True, exist_ok=True)
        for name, files in earlier.items():
            _remove(root / name, files or {})
    except OSError as error:
        raise os_error(root, "write here", error) from None
    figures = Figures(report)
    folders = {path: EvidenceFolder(path) for path in evidence} if faulty else {}
    for name, node in faulty.items():
        logs = {run.name: dict(_logs(run, folders)) for run in rma.failed_runs(node, figures)}
        facts = evaluation.node_facts.get(name, NodeFacts())
        flags = (sweep and sweep.flags) or ()
        page = rma.summary(node, report, figures, facts, flags, {run for run, found in logs.items() if found})
        contents = {_SUMMARY: page.encode(), _RECIPE: read_bytes(inside(bundle.folder, _RECIPE))}
        contents |= {path: content for found in logs.values() for path, content in found.items()}
        # The list comes first, so that whatever a kill leaves is known to be ours.
        for path, content in reversed(list(with_checksums(contents.items()))):
            write_atomically(inside(root, f"{name}/{path}"), content)
    return len(faulty)


def _logs(run: ReportedRun, folders: dict[Path, EvidenceFolder]) -> Iterator[tuple[str, bytes]]:
    """No run.json, which tells of the cluster and of other nodes."""
    for root, folder in folders.items():
        if found := folder.folder_of(run):
            for path in sorted(inside(root, found).glob("*.log*")):
                yield (
                    f"logs/{run.namespace}/{path.name}",
                    read_bytes(inside(path.parent, path.name), limits.DUMP_BYTES),
                )
            return


def _our_files(folder: Path) -> dict[str, bool] | None:
    """Those that we wrote, each with whether it is unchanged. None for someone else's folder."""
    listed = listed_checksums(folder) if (folder / CHECKSUMS).is_file() else {}
    if _SUMMARY not in listed:
        return None
    present = {name: path for name in listed if (path := inside(folder, name)).is_file()}
    return {
        name: sha256(read_bytes(path, limits.DUMP_BYTES)) == listed[name] for name, path in present.items()
    }


def _refuse_to_overwrite(folder: Path, ours: dict[str, bool] | None) -> None:
    if ours is None and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise input_error("--rma", f"{folder} exists, and is not ours to replace", "name another folder")
    if edited := [name for name, unchanged in (ours or {}).items() if not unchanged]:
        raise input_error(
            "--rma", f"{folder / edited[0]} was edited, and would be lost", "name another folder"
        )


def _remove(folder: Path, ours: dict[str, bool]) -> None:
    """Files that were added stay, and so does the whole of a folder in which one was edited."""
    if ours and all(ours.values()):
        for name in (*ours, CHECKSUMS):
            (folder / name).unlink()
            for parent in Path(folder.name, name).parents[:-1]:
                with suppress(OSError):
                    (folder.parent / parent).rmdir()
