"""docs/tutorial.md, block by block, on the cluster of `make simulate`."""

import json
import re
from pathlib import Path

import pytest

from tests.simulate import delivery
from tests.support.commands import tool
from tests.support.places import PROGRAM, ROOT

pytestmark = pytest.mark.cluster
SET_UP = ("make simulate", ". .venv/bin/activate")


def test_every_command_works_and_prints_what_the_page_shows(monkeypatch):
    """A text block holds lines that the commands before it print. `...` stands for anything."""
    monkeypatch.setenv("PATH", f"{PROGRAM.parent}:/usr/bin:/bin")
    blocks = re.findall(r"```(sh|text)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    with delivery(Path.cwd()):
        for language, block in blocks:
            if language == "sh" and not block.startswith(SET_UP):
                done, stated = tool("sh", "-ec", block), re.search(r"# exits (\d)", block)
                assert done.code == (int(stated[1]) if stated else 0), (block, done.err)
            for line in block.splitlines() if language == "text" else ():
                pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
                assert re.search(pattern, " ".join(done.out.split())), (line, done.out)
    before, after = (json.loads(Path(name).read_text()) for name in ("before.json", "delivery/report.json"))
    assert {node["name"]: node["status"] for node in before["nodes"] if node["status"] != "healthy"} == {
        "gpu-01": "faulty",
        **dict.fromkeys(("gpu-08", "gpu-09", "gpu-10", "gpu-11"), "suspect"),
    }
    assert after["verdict"] == "pass" and after["simulated"]
