"""The commands. Only the one that was asked for is imported."""

from importlib import import_module

from aicr_compile.cli.parameters import Command

# As help lists them, each with its module.
COMMANDS_BY_PURPOSE = {
    "Compile": {
        "list": "inspecting",
        "resolve": "inspecting",
        "build": "building",
        "generate": "generating",
    },
    "Review": {"explain": "inspecting", "verify": "reviewing", "diff": "reviewing"},
    "Pin and publish": {"lock": "supply", "images": "supply", "push": "supply"},
    "On a cluster": {
        "inventory": "cluster",
        "accept": "accepting",
        "run": "running",
        "collect": "running",
        "cleanup": "cluster",
        "gc": "cluster",
        "rbac": "cluster",
    },
    "Judge": {"evaluate": "evaluating"},
}
COMMANDS = {name: module for group in COMMANDS_BY_PURPOSE.values() for name, module in group.items()}


def load_command(name: str) -> Command:
    """The function NAME_command of its module."""
    command: Command = getattr(import_module(f"aicr_compile.cli.{COMMANDS[name]}"), f"{name}_command")
    return command
