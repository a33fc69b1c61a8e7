"""Plays the DRA drivers of IMEX channels and RoCE devices, for a real scheduler and real kubelets."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc

from tests.standins.trainer import make_claim_templates
from tests.support.crds import minimal_crd

DRIVER = "simulated.site.test"
IMEX, ROCE = "imex.site.test", "roce.networking.k8s.aws"
SOCKET = "kubelet/plugins_registry/s.sock"  # below /var/lib; short, since a socket's path is limited


def field(number, content):
    """One length-delimited field of a protobuf message, of under 128 bytes."""
    raw = content.encode() if isinstance(content, str) else content
    assert len(raw) < 128
    return bytes([number << 3 | 2, len(raw)]) + raw


def fields(message):
    """The number and content of each field of a message whose fields are all length-delimited."""
    while message:
        tag, size, start = message[0], message[1], 2
        if size >= 128:
            size, start = size - 128 + (message[2] << 7), 3
        yield tag >> 3, message[start : start + size]
        message = message[start + size :]


def describe(request, context):
    return field(1, "DRAPlugin") + field(2, DRIVER) + field(4, "v1.DRAPlugin")


def grant(request, context):
    """An empty result for the uid of each claim, which says that all went well."""
    uids = (dict(fields(claim))[2] for _, claim in fields(request))
    return b"".join(field(1, field(1, uid) + field(2, b"")) for uid in uids)


def serve(var_lib):
    """Register with the kubelet whose /var/lib this is. Returns the server, to stop."""
    services = {
        "pluginregistration.Registration": {"GetInfo": describe, "NotifyRegistrationStatus": lambda *_: b""},
        "k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin": {
            "NodePrepareResources": grant,
            "NodeUnprepareResources": grant,
        },
    }
    handlers = [
        grpc.method_handlers_generic_handler(
            service, {name: grpc.unary_unary_rpc_method_handler(work) for name, work in methods.items()}
        )
        for service, methods in services.items()
    ]
    server = grpc.server(ThreadPoolExecutor(2), handlers)
    server.add_insecure_port(f"unix:{var_lib / SOCKET}")
    server.start()
    return server


@contextmanager
def dra_driver(api, nodes):
    """`nodes` gives each node's /var/lib."""
    api.create(minimal_crd("resource.nvidia.com/v1beta1", "ComputeDomain"))
    for name in (IMEX, ROCE):
        _create(api, "deviceclasses", "DeviceClass", name, {})
    for node in nodes:
        pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
        devices = [{"name": f"device-{number}"} for number in range(8)]
        spec = {"driver": DRIVER, "nodeName": node, "pool": pool, "devices": devices}
        _create(api, "resourceslices", "ResourceSlice", node, spec)
    servers, done = [serve(var_lib) for var_lib in nodes.values()], threading.Event()

    def control():
        while not done.wait(0.5):
            make_claim_templates(
                api, {"devices": {"requests": [{"name": "channel", "exactly": {"deviceClassName": IMEX}}]}}
            )

    (controller := threading.Thread(target=control)).start()
    try:
        yield
    finally:
        done.set()
        controller.join()
        for server in servers:
            server.stop(0).wait()


def _create(api, plural, kind, name, spec):
    manifest = {"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}
    api.request("POST", f"/apis/resource.k8s.io/v1/{plural}", manifest).raise_for_status()
