"""The layout of `--help`: commands and flags by purpose, and the exit codes."""

from collections.abc import Iterable
from typing import Any

from typer.core import TyperCommand, TyperGroup

from aicr_compile.cli.commands import COMMANDS_BY_PURPOSE
from aicr_compile.cli.output import EXIT_CODES

OTHER = "Options"
_FEW = 8  # A command with no more flags than this keeps one list.
_PURPOSES = {
    "What to test": "--config --service --accelerator --os --intent --platform --profile --recipe --data "
    "--no-builtin-overlays --only --set --fabric",
    "Which nodes": "--node --nodes --inventory --node-selector --toleration",
    "Sweeps and campaigns": "--sweep --rounds --max-parallel --retest --campaign --previous --topology "
    "--repaired --max-gpu-hours",
    "Images": "--runtime-image --server-image --client-image --image-pull-secret --registry-mirror "
    "--allow-unpinned --air-gapped",
    "Namespaces, queues and Trainer": "--run-id --namespace-label --queue --gang-scheduler --gang-queue "
    "--gang-queue-label --trainer-manifests",
    "How strict to be": "--tolerance --strict --crd --snapshot --max-age",
    "GitOps": "--gate --source-url --source-path --source-revision --source-name --name",
    "The cluster": "--kubeconfig --context --qps --skip-preflight --copy-secret",
    "How long to wait": "--timeout --queue-timeout --grace --teardown-timeout --lease-duration",
}
_FOR_BARE_LOGS = "--log --as --transport --nodes --threshold --accelerator --set --data"


def by_purpose(command: str, parameters: Iterable[Any]) -> dict[str, list[Any]]:
    """Typer's parameters under their headings. Arguments come first, and then the command's own flags."""
    parameters = list(parameters)
    purposes = {flag: heading for heading, flags in _PURPOSES.items() for flag in flags.split()}
    if command == "evaluate":
        purposes |= dict.fromkeys(_FOR_BARE_LOGS.split(), "Logs, in place of a bundle")
    if "--sweep" not in {item.opts[0] for item in parameters}:
        del purposes["--previous"]
    groups: dict[str, list[Any]] = {heading: [] for heading in ("Arguments", OTHER, *purposes.values())}
    for item in parameters:
        heading = purposes.get(item.opts[0], OTHER) if len(parameters) > _FEW else OTHER
        groups["Arguments" if item.param_type_name == "argument" else heading].append(item)
    return {heading: items for heading, items in groups.items() if items}


class GroupedCommand(TyperCommand):
    """Typer groups flags only through Rich, which is slow to import."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Under a heading for each purpose."""
        for heading, parameters in by_purpose(self.name or "", self.get_params(ctx)).items():
            with formatter.section(heading):
                formatter.write_dl([record for item in parameters if (record := item.get_help_record(ctx))])


class RootCommand(TyperGroup):
    """`aicr-compile` itself, whose help ends with the exit codes."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Under a heading for each purpose. Typer would cut their summaries short."""
        summaries = {name: (command.help or "").partition("\n")[0] for name, command in self.commands.items()}
        width = max(map(len, summaries))
        for heading, names in COMMANDS_BY_PURPOSE.items():
            if rows := [(name.ljust(width), summaries[name]) for name in names if name in summaries]:
                with formatter.section(heading):
                    formatter.write_dl(rows)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        """The exit codes."""
        with formatter.section("Exit codes"):
            formatter.write_dl([(str(code), meaning) for code, meaning in EXIT_CODES.items()])
