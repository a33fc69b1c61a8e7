"""Files as people save them, the limits on them, and the YAML that we write."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from aicr_compile import Inputs, compile_bundle
from aicr_compile.compiler.pin.reference import parse_in_full, parse_ordinary
from aicr_compile.core.errors import InputError
from aicr_compile.core.quantity import same_amount
from aicr_compile.core.schema import schema
from aicr_compile.core.yamlread import parse_document, parse_documents
from aicr_compile.core.yamlwrite import Emitter, dump
from tests.support.commands import cli, load_all
from tests.support.inputs import (
    BW,
    FAKE_DIGEST,
    H100,
    build,
    fleet,
    inventory,
    overlay,
    performance,
    recipe,
    tree,
    write,
)
from tests.support.saving import WAYS_TO_SAVE

STATED = {"service": "eks", "accelerator": "h100", "intent": "training"}
FILES = {
    "overlays/site": overlay(
        "site", base="h100-eks-training", criteria=STATED, validation=performance({BW: ">= 411"})
    ),
    "catalog/site": {"pieces": [{"name": "ignore-disabled-p2p", "mpirun": {"env": {"SITE": "é"}}}]},
    "catalog/images.lock": {"images": {"example.test/nccl:1": {"digest": FAKE_DIGEST}}},
    "nodes": {"kind": "List", "items": fleet(3)},
}


def bundle_from(folder, way):
    suffix, encode = WAYS_TO_SAVE[way]
    for name, data in FILES.items():
        write(f"{folder}/{name}{suffix}", "").write_bytes(encode(data))
    flags = [
        "--data",
        folder,
        "--inventory",
        f"{folder}/nodes{suffix}",
        "--runtime-image",
        "example.test/nccl:1",
        "--strict",
    ]
    write(f"{folder}.recipe{suffix}", "").write_bytes(encode(cli("resolve", *H100, *flags).documents[0]))
    assert build(*H100, *flags, out=f"{folder} out")["runs"][0]["thresholds"][0]["value"] == 411
    build("--recipe", f"{folder}.recipe{suffix}", *flags, out=f"{folder} again")
    assert tree(f"{folder} again") == tree(f"{folder} out")
    return tree(f"{folder} out")


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_any_way_of_saving_gives_the_same_bundle(way):
    assert bundle_from("mes données", way) == bundle_from("clean", "plain")


@pytest.mark.parametrize("text", [">=300", ">= 300 GB/s", "  >=  300.0GB/s ", "300", "≥ 3e2"])
def test_ways_to_write_a_floor(text):
    assert build(*recipe({BW: text}))["runs"] == build(*H100, out="plain")["runs"]


def test_anchors_and_merge_keys():
    text = "a: &a {x: 1, y: 2}\nb: &b {y: 3, z: 4}\nc: {<<: [*a, *b], x: 5}\nd: {'<<': 1}"
    assert parse_document(text, "f").plain() == yaml.safe_load(text)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param("#" * (4 * 2**20 + 1), "file size limit of 4 MiB", id="size"),
        pytest.param("[" * 100_000, "nesting limit of 100 levels", id="nesting"),
        pytest.param('{"a":' * 100_000, "nesting limit of 100 levels", id="json-nesting"),
        pytest.param('{"a":' * 150 + "1" + "}" * 150, "nesting limit of 100 levels", id="valid-json-nesting"),
        pytest.param(BOMB, "alias expansion limit of 200,000 values", id="aliases"),
        pytest.param(
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200)),
            "nesting limit",
            id="nested-aliases",
        ),
        pytest.param("a: &a [*a]", "no finished anchor", id="self-reference"),
        pytest.param("a: !!python/object/apply:os.system [x]\nb: !x 1", "tag", id="tag"),
    ],
)
def test_limits(content, message):
    flags = [["--recipe"]] if "4 MiB" in message else [["--recipe"], [*H100, "--inventory"]]
    for flag in flags:
        done = cli("build", *flag, write("input.yaml", content))
        assert done.code == 2 and message in done.err


def test_text_in_another_encoding_is_named():
    Path("r.yaml").write_bytes("kind: RecipeResult\n# été\n".encode("latin-1"))
    assert "r.yaml:2:3: error: the text is neither UTF-8 nor UTF-16" in cli("build", "--recipe", "r.yaml").err


TEXT = (
    st.text(max_size=30)
    | st.text("ab:#- \n'\"\\{}01.e_", max_size=12)
    | st.sampled_from(["y", "Off", "~", "1e3", "0o7", "_1", "<no value>", "a\n\nb\n", "a\n\n"])
)
DATA = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**18), 10**18)
    | st.floats(-1e20, 1e20).filter(lambda x: not x or abs(x) > 1e-20)
    | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=15,
)


@given(DATA)
def test_what_we_write_reads_back_the_same(data):
    text = dump({"key": data})
    assert yaml.load(text, yaml.CSafeLoader) == parse_document(text, "f").plain() == {"key": data}
    assert "<no value>" not in text


@given(DATA, DATA)
def test_reusing_shared_text_gives_the_plain_emitters_bytes(shared, own):
    emitter = Emitter([shared])
    for document in ({"a": shared, "b": own}, [[shared], shared], {"a": {"deeper": shared}}, {"a": shared}):
        assert emitter.dump(document) == dump(document)


def test_a_sweep_is_written_as_the_plain_emitter_would():
    text = compile_bundle(Inputs(**STATED, sweep=True, inventory=inventory(fleet(6))[1])).yaml()
    assert text == "".join("---\n" + dump(document) for document in load_all(text))


@given(st.text("ab:-[]{},&*<!|>#'\"? \n\t%1", max_size=40))
def test_any_text_parses_or_is_refused_cleanly(text):
    try:
        documents = parse_documents(text, "f")
    except InputError as error:
        assert error.diagnostics[0].message
    else:
        assert json.dumps([document.plain() for document in documents])


@given(st.data())
def test_both_validators_agree(data):
    manifest = data.draw(st.sampled_from(OBJECTS))
    changed = target = json.loads(json.dumps(manifest))
    while True:
        key = data.draw(st.sampled_from(sorted(target) if isinstance(target, dict) else range(len(target))))
        if not (target[key] and isinstance(target[key], dict | list) and data.draw(st.integers(0, 9))):
            break
        target = target[key]
    target[key + "x" if isinstance(key, str) and data.draw(st.booleans()) else key] = data.draw(
        st.sampled_from([None, 1, 1.5, True, "x", "", [], {}])
    )
    checker = schema(f"kinds/{manifest['kind'].lower()}")
    assert checker.accepts(changed) == (not checker.explain(changed))


OBJECTS = load_all(
    compile_bundle(Inputs(service="eks", accelerator="gb300", intent="training", fabric="roce")).yaml()
)


@given(
    st.lists(
        st.sampled_from(
            ["a", "b-1", "docker.io", "index.docker.io", "x.y", "a--b", "A", "localhost", "x.y:5"]
        ),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(["", ":1", ":v1.2_3-X", ":-x", ":" + "t" * 129]),
    st.sampled_from(["", f"@{FAKE_DIGEST}", "@sha256:1"]),
)
@settings(max_examples=600)
def test_the_short_way_to_parse_an_image_agrees_with_the_library(parts, tag, digest):
    text = "/".join(parts) + tag + digest
    assert parse_ordinary(text) is None or parse_ordinary(text) == parse_in_full(text)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("700m", 0.7, True),
        ("1e3", "1k", True),
        ("1Pi", str(2**50), True),
        ("1E", "1e18", True),
        ("9007199254740993", "9007199254740992", False),
        ("1Gi", "1G", False),
        ("many", "many ", False),
    ],
)
def test_quantities_compare_exactly(one, other, same):
    assert same_amount(one, other) == same
