"""Credentials that rotate, and requests that fail, through a faulty proxy."""

import json
import math
import ssl
import sys
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import pytest

from tests.cluster.helpers import launcher_runs, namespace, run, start_run
from tests.support.commands import finish
from tests.support.controlplane import eventually, write_keys
from tests.support.inputs import CRE_BW, H100, PAIR, build, fleet, inventory, recipe, write
from tests.support.proxy import Fault

pytestmark = pytest.mark.cluster
PLUGIN = "import sys; open(sys.argv[1] + '.starts', 'a').write('.'); print(open(sys.argv[1]).read())"


def issue(proxy, kind, number):
    """Makes a new credential the user's, and the only one that the proxy accepts."""
    token, folder = f"token-{number}", Path(f"keys-{number}")
    folder.mkdir()
    write_keys(folder, ["127.0.0.1"])
    certificate, key = ((folder / name).read_text() for name in ("tls.crt", "tls.key"))
    pair = {"clientCertificateData": certificate, "clientKeyData": key}
    soon = (datetime.now(UTC) + timedelta(minutes=2)).strftime("%Y-%m-%dT%H:%M:%SZ")
    status = (pair if "certificate" in kind else {"token": token}) | {"expirationTimestamp": soon}
    header = {"apiVersion": "client.authentication.k8s.io/v1"}
    answer = write("answer", json.dumps(header | {"kind": "ExecCredential", "status": status})).resolve()
    users = {
        "token-file": {"tokenFile": str(write("token", token).resolve())},
        "exec": {"exec": header | {"command": sys.executable, "args": ["-c", PLUGIN, str(answer)]}},
    }
    proxy.write_kubeconfig(Path("kubeconfig"), **users[kind.removesuffix("-certificate")])
    proxy.tls.load_verify_locations(cadata=certificate)
    valid = ssl.PEM_cert_to_DER_cert(certificate) if "certificate" in kind else f"Bearer {token}"
    proxy.accepts = lambda credential: credential == valid


@pytest.mark.parametrize("kind", ["token-file", "exec", "exec-certificate"])
def test_a_rotated_credential_is_loaded_again(cluster, proxy, kind):
    cluster.script.hang = True
    issue(proxy, kind, 1)
    build(*H100)
    process = start_run()
    eventually(lambda: launcher_runs(cluster))
    issue(proxy, kind, 2)
    cluster.script.hang = False
    finish(process).ok()
    assert 401 in {request.status for request in proxy.requests}
    if "exec" in kind:  # Though each credential is near its expiry.
        assert Path("answer.starts").read_text() == ".."


def test_every_kind_of_request_may_fail_once_or_lose_its_answer(cluster, proxy):
    once = [r"POST /api/v1/namespaces\?", "POST .*/leases", "POST .*/trainingruntimes", "POST .*/trainjobs"]
    once += ["DELETE /api/v1/namespaces/", "PUT .*/leases"]
    reads = ["launcher.*/log.*container=node", "/events", "/nodes/gpu", "pods.*watch", "GET /version"]
    proxy.faults += [Fault(pattern) for pattern in (*once, *reads)]
    proxy.faults += [Fault(pattern, 502, after_sending=True) for pattern in once]
    build(*H100)
    run().ok()
    assert [fault.pattern for fault in proxy.faults if fault.times] == []


def test_retry_after_is_honoured(cluster, proxy):
    proxy.faults.append(Fault("DELETE /api/v1/namespaces/", 429, times=2, headers={"Retry-After": "2"}))
    build(*H100)
    run().ok()
    tries = [request.at for request in proxy.requests if request.line.startswith("DELETE")]
    assert len(tries) == 3 and all(later - earlier >= 2 for earlier, later in pairwise(tries))


def test_a_refused_create_stops_only_its_own_run(cluster, proxy):
    cluster.set_nodes(fleet(4))
    build(*H100, *inventory(fleet(4)), "--sweep")
    proxy.faults.append(Fault(f"POST .*/{namespace(index=0)}/trainjobs", 403, times=math.inf))
    proxy.faults.append(Fault(rf"POST /api/v1/namespaces\?.*{namespace(index=1)}", 403, times=math.inf))
    done = run()
    assert [item["verdict"] for item in done.json["runs"]] == ["inconclusive"] * 2 + ["pass"] * 2
    assert done.code == 4 and all("a planted fault" in item["reasons"][0] for item in done.json["runs"][:2])


def test_a_namespace_that_cannot_be_deleted_has_its_pods_stopped(cluster, proxy):
    cluster.script.hang = True
    build(*H100)
    proxy.faults.append(Fault("DELETE /api/v1/namespaces/", 403, times=math.inf))
    process = start_run()
    eventually(lambda: launcher_runs(cluster))
    process.terminate()
    done = finish(process)
    assert done.code == 4 and "Remove it with `cleanup`" in done.err
    assert {pod["status"]["phase"] for pod in cluster.items("/api/v1/pods")} <= {"Failed", "Succeeded"}
    proxy.faults.clear()
    run("--resume")


def test_a_log_that_is_withheld_stays_on_the_cluster_for_resume(cluster, proxy):
    proxy.faults.append(Fault("launcher.*/log", 403, times=math.inf))
    build(*H100)
    done = run()
    assert done.code == 4 and f"kubectl logs -n {namespace()} nccl-all-reduce-tj-launcher" in done.err
    assert [pod["status"]["phase"] for pod in cluster.items("/api/v1/pods")] == ["Succeeded"]
    proxy.faults.clear()
    run("--resume").ok()
    assert [event["objectRef"]["resource"] for event in cluster.writes()].count("trainjobs") == 1


@pytest.mark.parametrize("cre", [False, True])
def test_a_run_takes_at_most_25_requests(cluster, proxy, cre):
    build(*(recipe({CRE_BW: ">= 300"}) if cre else H100), *PAIR, "--gate")
    run("--skip-preflight").ok()
    shared = ("PUT ", "watch=true", "labelSelector", "kube-system", "/version", "GET /api/v1/namespaces?")
    own = [item.line for item in proxy.requests if not any(sign in item.line for sign in shared)]
    assert 10 < len(own) <= 25, own
