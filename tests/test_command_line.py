"""An ordinary command line is read without Typer, and must be read as Typer would."""

import inspect
import os
from pathlib import Path
from unittest import mock

import pytest
import typer.main
from hypothesis import given, settings
from hypothesis import strategies as st

from aicr_compile.cli import app, building
from aicr_compile.cli.commands import COMMANDS, load_command
from aicr_compile.cli.ordinary import read_ordinary
from aicr_compile.cli.parameters import parameters_of, with_signature
from tests.support.commands import cli
from tests.support.inputs import H100

VALUES = ["3", " 4 ", "1_0", "0.5", "nan", "a=b", "out/", "", "-", "-1", "--", "--help", "-h", "--nope", "é"]


def typers_reading(name):
    """A function from a line to its values, or to None if Typer refuses it; and the command's flags."""
    seen = {}
    original = load_command(name)
    recorder = with_signature(
        lambda **values: seen.update(values), list(inspect.signature(original).parameters.values())
    )
    with mock.patch.object(app, "load_command", lambda name: recorder):
        group = typer.main.get_command(app.make_app(name))

    def read(words):
        seen.clear()
        with pytest.raises(SystemExit) as ended:
            group.main([name, *words])
        return dict(seen) if ended.value.code == 0 else None

    parameters = group.commands[name].params
    return read, [
        flag for item in parameters for flag in (*item.opts, *item.secondary_opts) if flag[0] == "-"
    ]


def shown(values):
    """So that NaN equals itself, and 1 differs from True."""
    return values and repr(sorted(values.items()))


@pytest.mark.parametrize("name", COMMANDS)
def test_typer_reads_an_ordinary_line_alike(name):
    by_typer, flags = typers_reading(name)
    parameters = parameters_of(load_command(name))
    flag, value = st.sampled_from([*flags, "--nope"]), st.sampled_from(VALUES)
    pieces = st.one_of(
        st.tuples(flag, value),
        st.tuples(flag, value).map(lambda pair: ["=".join(pair)]),
        st.tuples(flag),
        st.tuples(value),
    )
    needed = {
        "diff": ["a", "b"],
        "push": ["a", "b"],
        "accept": ["--dir", "a"],
        "collect": ["a", "--evidence=b"],
    }
    start = needed.get(name, ["a"] if name in ("verify", "images", "run", "cleanup") else [])

    def compare(words):
        ours = read_ordinary(words, parameters)
        assert ours is None or shown(ours) == shown(by_typer(words)), words
        return ours is not None

    @settings(max_examples=60)
    @given(st.lists(pieces, max_size=4), st.booleans())
    def any_line(line, is_whole):
        compare([*(word for piece in line for word in piece), *(start if is_whole else [])])

    any_line()
    for spelling in flags:  # None of them needs Typer, even when it is given twice.
        assert compare([*start, spelling, "3", spelling, "4"]) or compare([*start, spelling, spelling]), (
            spelling
        )


def test_a_rare_spelling_still_works():
    cli("build", *H100, "-oout").ok()
    cli("verify", "--", "out").ok()
    assert Path("out/bundle.json").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["build", "--servce", "eks"], "--service"),
        (["build", "--nodes", "two"], "not a valid int"),
        (["build", "--sweep=yes"], "does not take a value"),
        (["build", "--service"], "requires an argument"),
        (["build", *H100, "-o", "--check"], "-o: error: it needs a value, and --check is a flag"),
        (["build", "--service", "--accelerator=h100"], "--service: error: it needs a value"),
        (["build", *H100, "-o=out"], "write -o out"),
        (["build", *H100, "-oout", "-o", "--check"], "-o: error: it needs a value"),
        (["build", *H100, "-oout", "-o=out"], "write -o out"),
        (["verify"], "Missing argument"),
        (["verify", "a", "b"], "unexpected extra argument"),
    ],
)
def test_a_mistake_is_put_into_words(words, message):
    done = cli(*words)
    assert done.code == 2 and message in done.err
    assert not any(path.is_dir() for path in map(Path, ("--check", "=out")))


def test_a_path_that_may_not_be_read_is_refused_and_kept(monkeypatch):
    """Root may read anything, so the system's answer is played."""
    Path("theirs.yaml").write_text("theirs")
    monkeypatch.setattr(os, "access", lambda path, mode: mode == os.F_OK)
    done = cli("resolve", *H100, "-o", "theirs.yaml")
    assert done.code == 2 and "not readable" in done.err and Path("theirs.yaml").read_text() == "theirs"


def test_ctrl_c_exits_with_no_traceback(monkeypatch):
    monkeypatch.setattr(building, "compile_sources", mock.Mock(side_effect=KeyboardInterrupt))
    assert cli("build", *H100) == (130, "", "")
