"""generate."""

import sys
from pathlib import Path

from aicr_compile.api.config import config_from
from aicr_compile.api.door import options_of, sources_of
from aicr_compile.api.inputs import Inputs
from aicr_compile.cli.output import emit, remark, say
from aicr_compile.compiler.pipeline import compile_sources
from aicr_compile.core import limits
from aicr_compile.core.errors import input_error
from aicr_compile.core.files import decode
from aicr_compile.core.yamlread import parse_document
from aicr_compile.core.yamlwrite import dump

_INPUT = "standard input"


def generate_command() -> None:
    """Be a kustomize generator: read a ResourceList that holds a BuildConfig, and add its objects.

    \b
    Example, in the BuildConfig's annotation config.kubernetes.io/function:
      exec: {path: aicr-compile, args: [generate]}  # runs aicr-compile generate
    """
    raw = sys.stdin.buffer.read(limits.MANIFEST_BYTES + 1) if sys.stdin and not sys.stdin.isatty() else b""
    if len(raw) > limits.MANIFEST_BYTES:
        raise limits.exceeded(_INPUT, "size", f"{limits.MANIFEST_BYTES // limits.MIB} MiB")
    request = parse_document(decode(raw, _INPUT), _INPUT) if raw.strip() else None
    if (
        not request
        or request.string("kind") != "ResourceList"
        or not (config := request.get("functionConfig"))
    ):
        raise input_error(
            _INPUT, "expected a ResourceList with a functionConfig", "kustomize runs this command"
        )
    # kustomize does not say where the file is, and runs us in the kustomization's folder.
    inputs = Inputs(**config_from(config, Path()).fields)
    compiled = compile_sources(options_of(inputs), sources_of(inputs))
    remark(compiled.problems)
    if (waves := compiled.runs[-1].planned.wave) > 1:
        say(f"warning: these runs need {waves} waves, and kustomize's output has no order; use `run` or Flux")
    items = [*request.data("items", default=[]), *compiled.objects()]
    emit(dump({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items}))
