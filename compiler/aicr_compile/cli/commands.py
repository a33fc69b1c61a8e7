"""The commands. Only the one that was asked for is imported."""

from importlib import import_module

from aicr_compile.cli.parameters import Command

# In the order that help lists them, each with its module.
COMMANDS = {
    "list": "inspecting",
    "resolve": "inspecting",
    "build": "building",
    "generate": "generating",
    "explain": "inspecting",
    "verify": "reviewing",
    "diff": "reviewing",
    "lock": "supply",
    "images": "supply",
    "push": "supply",
    "inventory": "cluster",
    "accept": "accepting",
    "run": "running",
    "collect": "running",
    "cleanup": "cluster",
    "gc": "cluster",
    "rbac": "cluster",
    "evaluate": "evaluating",
}


def load_command(name: str) -> Command:
    """The function NAME_command of its module."""
    command: Command = getattr(import_module(f"aicr_compile.cli.{COMMANDS[name]}"), f"{name}_command")
    return command
