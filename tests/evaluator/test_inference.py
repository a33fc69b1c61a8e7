"""aiperf's exports, and the two scripts that an inference run ships."""

import json
import os
import sys
import threading
from pathlib import Path

import pytest

from tests.standins.programs.hardware import Hardware
from tests.standins.programs.llm_server import make_server
from tests.support.cases import CASES, DYNAMO
from tests.support.commands import cli, tool
from tests.support.controlplane import free_port
from tests.support.evidence import codes, evaluate, save, worker
from tests.support.inputs import build, of_kind, write

EXPORTS = Path(__file__).with_name("aiperf")
OK = EXPORTS / "0.13.0-ok.json"
LIKE_THE_EXPORTS = ["--set", "requestCount=20", "--node", "gpu-00"]


def judge(log, *flags):
    thresholds = ["--threshold", ">= 500", "--threshold", "inference-ttft-p99 <= 200"]
    return cli("evaluate", "--log", log, "--as", "inference-perf", *thresholds, "--format", "json", *flags)


@pytest.mark.parametrize(
    ("name", "code", "finding"),
    [
        ("0.13.0-ok.json", 0, "requests-answered"),
        ("0.13.0-reasoning.json", 0, "requests-answered"),
        ("0.13.0-half-failed.json", 1, "requests-failed"),
        ("0.13.0-all-failed.log", 1, "requests-failed"),
        ("0.13.0-short-output.json", 3, "answers-short"),
        ("0.7.0-half-failed.json", 1, "requests-failed"),
        ("0.7.0-all-failed.json", 1, "requests-failed"),
    ],
)
def test_each_real_export(name, code, finding):
    done = judge(EXPORTS / name, "--accelerator", "h100")
    assert (done.code, codes(done)[0]) == (code, finding)


@pytest.mark.parametrize(
    ("change", "code", "finding"),
    [
        ({"output_token_throughput": {"unit": "tokens/sec", "avg": 449}}, 1, "threshold-missed"),
        ({"time_to_first_token": {"unit": "ms", "avg": 1, "p99": 221}}, 1, "threshold-missed"),
        ({"time_to_first_token": {"unit": "sec", "p99": 0.1}}, 3, "metric-missing"),
        ({"time_to_first_token": None}, 3, "metric-missing"),
        ({"time_to_first_token": {"unit": "ms", "p99": 0}}, 3, "metric-missing"),
        ({"output_token_throughput": {"unit": "tokens/sec", "avg": float("inf")}}, 3, "metric-missing"),
        ({"request_count": {"avg": 19}}, 3, "benchmark-cut-short"),
        ({"was_cancelled": True, "error_request_count": {"avg": 2}}, 3, "benchmark-cut-short"),
        ({"is_complete": False}, 3, "benchmark-cut-short"),
        ({"input_config": {}}, 3, "benchmark-cut-short"),
        ({"output_sequence_length": None}, 3, "answers-short"),
        ({"error_summary": [{"count": 1, "error_details": {"type": "TimeoutError"}}]}, 1, "requests-failed"),
        (
            {
                "request_count": None,
                "error_summary": [{"count": 20, "error_details": {"type": "ClientConnectorError"}}],
            },
            3,
            "server-not-ready",
        ),
    ],
)
def test_what_is_wrong_with_an_export(change, code, finding):
    done = judge(write("export.json", json.dumps(json.loads(OK.read_text()) | change)))
    assert (done.code, codes(done)[0]) == (code, finding)


def test_a_cut_export_another_load_and_a_missing_figure_with_no_threshold_do_not_pass():
    assert judge(write("cut.json", OK.read_text()[:-40])).code == 3
    assert codes(judge(OK, "--set", "requestCount=1000")) == ["other-workload"]
    lacking = write("lacking.json", json.dumps(json.loads(OK.read_text()) | {"time_to_first_token": None}))
    assert cli("evaluate", "--log", lacking, "--as", "inference-perf", "--threshold", "1").code == 3


@pytest.mark.parametrize(
    ("server", "finding"),
    [
        ({"node": "gpu-07"}, "other-nodes"),
        ({"containers": [{"name": "main", "restarts": 1}]}, "server-restarted"),
    ],
)
def test_a_server_elsewhere_or_restarted_passes_nothing(server, finding):
    (run,) = build(*DYNAMO, *LIKE_THE_EXPORTS, "--tolerance", "0.99")["runs"]
    for change, code in (({}, 0), (server, 3)):
        pods = [worker("client", "gpu-00"), {"name": "worker-0", "role": "", "node": "gpu-00"} | change]
        save(run, OK.read_text(), pods=pods)
        assert evaluate().code == code
    assert codes(evaluate())[0] == finding


@pytest.fixture
def scripts():
    (config,) = of_kind(cli("build", *CASES["h100-vllm"]).documents, "ConfigMap")
    return {name: write(name, text) for name, text in config["data"].items()}


@pytest.fixture
def url():
    server = make_server(("127.0.0.1", 0), lambda: Hardware("gpu-00"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


def client(scripts, url, aiperf, **more):
    environment = os.environ | {"URL": url, "MODEL": "m", "PHASE_SECONDS": "0 1 1"} | more
    done = tool(sys.executable, scripts["client.py"], "sh", "-c", aiperf, env=environment)
    return judge(write("client.log", f"{done.out}aicr-compile: program exit status {done.code}\n"))


EXPORTING = f'echo \'{{"scrap\'; cp {OK} "${{1#*=}}/profile_export_aiperf.json"'


@pytest.mark.parametrize(
    ("aiperf", "more", "code", "finding"),
    [
        (EXPORTING, {}, 0, "requests-answered"),
        (EXPORTING, {"WORKERS": "127.0.0.1 1"}, 0, "requests-answered"),
        (EXPORTING, {"WORKERS": "127.0.0.1 2"}, 3, "server-not-ready"),
        (f"{EXPORTING}; exit 1", {}, 3, "tool-broke"),
        ("true", {}, 3, "output-missing"),
        ("sleep 60", {}, 1, "deadline-passed"),
    ],
)
def test_the_client(scripts, url, aiperf, more, code, finding):
    done = client(scripts, url, aiperf, **more)
    assert (done.code, codes(done)[0]) == (code, finding)


def test_the_client_runs_nothing_without_a_server(scripts):
    done = client(scripts, f"http://127.0.0.1:{free_port()}", "touch ran")
    assert (done.code, codes(done)) == (3, ["server-not-ready"])


@pytest.mark.parametrize(
    ("download", "said"),
    [
        ("return '/cache/snapshots/abc'", "the model is org/m at abc"),
        ("raise OSError('401 for secret-token')", "no model: org/m at v1: OSError: 401 for TOKEN"),
        ("import time; time.sleep(60)", "not there after 1 s"),
    ],
)
def test_the_download_is_bounded_and_makes_the_revision_the_usual_one(scripts, download, said):
    write("huggingface_hub.py", f"def snapshot_download(model, revision):\n    {download}\n")
    Path("cache/hub/models--org--m").mkdir(parents=True)
    environment = os.environ | {"HF_HOME": "cache", "HF_TOKEN": "secret-token"}
    done = tool(sys.executable, scripts["model.py"], "download", "org/m", "v1", "1", env=environment)
    assert said in done.out and (done.code == 0) == Path("cache/hub/models--org--m/refs/main").exists()
