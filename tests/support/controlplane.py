"""A real etcd, API server, controller manager and scheduler, on loopback."""

import datetime
import ipaddress
import json
import secrets
import socket
import subprocess
import time
from contextlib import suppress

import requests
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.places import TOOLS


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(probe, seconds=90):
    end = time.monotonic() + seconds
    while True:
        with suppress(requests.RequestException):
            if found := probe():
                return found
        assert time.monotonic() < end, f"still false after {seconds}s: {probe}"
        time.sleep(0.1)


def write_keys(folder, addresses):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string(f"CN=loopback-{secrets.token_hex(4)}")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    builder = builder.add_extension(
        x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(text)) for text in addresses]), False
    )
    pem = serialization.Encoding.PEM
    (folder / "tls.crt").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    (folder / "tls.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    )


def path_of(api_version, plural, namespace=None, name=None):
    parts = [
        "/apis" if "/" in api_version else "/api",
        api_version,
        *(["namespaces", namespace] if namespace else []),
        plural,
        name,
    ]
    return "/".join(filter(None, parts))


def collection_of(manifest):
    kind = manifest["kind"].lower()
    return path_of(manifest["apiVersion"], f"{kind}s", manifest["metadata"].get("namespace"))


def write_kubeconfig(path, cluster, user):
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": user}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    path.write_text(json.dumps(config))
    path.chmod(0o600)
    return path


class ApiServer:
    """An administrator's way to an API server, whose keys and token lie in `folder`."""

    def __init__(self, folder, server):
        self.folder, self.server, self.token = folder, server, secrets.token_hex(16)
        self.certificate, self.key = folder / "tls.crt", folder / "tls.key"
        self._http = requests.Session()
        self._http.trust_env, self._http.verify = False, str(self.certificate)
        self._http.headers["Authorization"] = f"Bearer {self.token}"

    def write_credentials(self, *addresses):
        write_keys(self.folder, addresses)
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")

    def write_kubeconfig(self, path, token=None):
        cluster = {"server": self.server, "certificate-authority": str(self.certificate)}
        return write_kubeconfig(path, cluster, {"token": token or self.token})

    def request(self, method, path, body=None, **query):
        headers = {"Content-Type": "application/merge-patch+json"} if method == "PATCH" else {}
        return self._http.request(
            method, self.server + path, json=body, params=query, headers=headers, timeout=60
        )

    def get(self, path):
        response = self.request("GET", path)
        if response.status_code == 404:
            return None
        response.raise_for_status()
        return response.json()

    def items(self, path):
        return (self.get(path) or {}).get("items") or []

    def _must(self, method, path, body, **query):
        response = self.request(method, path, body, **query)
        if not response.ok:
            raise requests.HTTPError(f"{method} {path}: {response.text}", response=response)
        return response.json()

    def create(self, manifest, **query):
        return self._must("POST", collection_of(manifest), manifest, **query)

    def patch(self, path, change):
        return self._must("PATCH", path, change)

    def delete(self, path, **options):
        self.request("DELETE", path, {"propagationPolicy": "Background", **options})

    def run_namespaces(self):
        names = (item["metadata"]["name"] for item in self.items("/api/v1/namespaces"))
        return [name for name in names if name.startswith("aicr-")]


class ControlPlane(ApiServer):
    def __init__(self, folder):
        self.port, self.etcd = free_port(), f"http://127.0.0.1:{free_port()}"
        super().__init__(folder, f"https://127.0.0.1:{self.port}")
        self._processes = {}

    def start(self, crds):
        self.write_credentials("127.0.0.1")
        (self.folder / "audit.json").write_text(json.dumps(_AUDIT))
        peer = f"http://127.0.0.1:{free_port()}"
        self._spawn(
            "etcd",
            "--data-dir=etcd-data",
            "--unsafe-no-fsync",
            f"--listen-client-urls={self.etcd}",
            f"--advertise-client-urls={self.etcd}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )
        self.start_api_server()
        for crd in crds:  # before the garbage collector starts, which finds later ones only slowly
            self.create(crd)
        for crd in crds:
            path = path_of(
                f"{crd['spec']['group']}/{crd['spec']['versions'][0]['name']}", crd["spec"]["names"]["plural"]
            )
            eventually(lambda path=path: self.request("GET", path).ok)
        common = [
            f"--kubeconfig={self.write_kubeconfig(self.folder / 'kubeconfig')}",
            "--secure-port=0",
            "--leader-elect=false",
        ]
        controllers = "--controllers=namespace,garbagecollector,job,serviceaccount"
        self._spawn(
            "kube-controller-manager", *common, controllers, "--kube-api-qps=200", "--kube-api-burst=400"
        )
        self._spawn("kube-scheduler", *common)
        eventually(lambda: self.get("/api/v1/namespaces/default/serviceaccounts/default"))

    def start_api_server(self):
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers={self.etcd}",
            "--bind-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=127.1.0.0/24",
            "--tls-cert-file=tls.crt",
            "--tls-private-key-file=tls.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://127.0.0.1",
            "--service-account-key-file=tls.key",
            "--service-account-signing-key-file=tls.key",
            "--kubelet-preferred-address-types=InternalIP",
            "--allow-privileged",
            "--audit-policy-file=audit.json",
            "--audit-log-path=audit.log",
            "--enable-aggregator-routing",  # so that a webhook's Service is never looked up in DNS
            "--watch-cache=false",  # this etcd is too old for the cache
        )
        eventually(lambda: self.request("GET", "/readyz").ok)

    def _spawn(self, name, *flags):
        with (self.folder / f"{name}.log").open("ab") as log:
            self._processes[name] = subprocess.Popen(
                [TOOLS / name, *flags], cwd=self.folder, stdout=log, stderr=log
            )

    def kill(self, name):
        process = self._processes.pop(name)
        process.kill()
        process.wait()

    def stop(self):
        for name in reversed(list(self._processes)):
            self.kill(name)

    def applier_writes(self):
        """Every change that aicr-compile has asked for, in order, from the server's audit log."""
        events = map(json.loads, (self.folder / "audit.log").read_text().split("\n")[:-1])
        return [event for event in events if event.get("userAgent", "").startswith("aicr-compile/")]


_AUDIT = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "None", "resources": [{"group": "authorization.k8s.io"}]},
        {"level": "None", "verbs": ["deletecollection", "get", "list", "watch"]},
        {"level": "Request", "verbs": ["delete"]},
        {"level": "Metadata"},
    ],
}
