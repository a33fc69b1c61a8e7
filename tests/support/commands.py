"""Runs aicr-compile, and the real tools beside it."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

import yaml

from aicr_compile.cli.main import main
from tests.support.places import PROGRAM, TOOLS


class Done(NamedTuple):
    code: int
    out: str
    err: str

    def ok(self):
        assert self.code == 0, self.err + self.out
        return self

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def documents(self):
        return load_all(self.ok().out)


def load_all(text):
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


def cli(*arguments, stdin=b""):
    """In this process, which is quick."""
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    streams = {"argv": ["aicr-compile", *map(str, arguments)], "stdin": io.TextIOWrapper(io.BytesIO(stdin))}
    with mock.patch.multiple(sys, **streams), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
            code = 0
        except SystemExit as stop:
            code = stop.code
    out.flush()
    assert code != 70, err.getvalue()
    return Done(code, out.buffer.getvalue().decode(), err.getvalue())


def start(*arguments, **options):
    """As a process of its own."""
    return subprocess.Popen(
        [PROGRAM, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def finish(process, seconds=240):
    try:
        out, err = process.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        process.kill()
        raise AssertionError(process.communicate()[1]) from None
    assert "Traceback" not in err and process.returncode != 70, err
    return Done(process.returncode, out, err)


def spawn(*arguments, **options):
    return finish(start(*arguments, **options))


def tool(name, *arguments, stdin=None, **options):
    program = TOOLS / name if (TOOLS / name).exists() else name
    done = subprocess.run(
        [program, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
        **options,
    )
    return Done(done.returncode, done.stdout, done.stderr)
