"""A bundle as an OCI artifact. The same bundle always gives the same digest."""

import gzip
import io
import json
import tarfile

from aicr_compile.core import limits
from aicr_compile.core.files import read_bytes
from aicr_compile.core.hashing import sha256
from aicr_compile.core.located import Json
from aicr_compile.formats.stored import StoredBundle, list_files
from aicr_compile.registry.client import OCI_MANIFEST, Repository

# The media types of the config and the layer. Argo CD refuses Flux's.
_FLUX = ("application/vnd.cncf.flux.config.v1+json", "application/vnd.cncf.flux.content.v1.tar+gzip")
_ARGOCD = ("application/vnd.oci.image.config.v1+json", "application/vnd.oci.image.layer.v1.tar+gzip")
_NOTE = "org.opencontainers.image."


def push_bundle(bundle: StoredBundle, repository: str, tag: str, source: str) -> str:
    """Returns the artifact's digest."""
    config_type, layer_type = _ARGOCD if bundle.index.format == "argocd" else _FLUX
    config = b"{}"
    layer = _archive(bundle)
    manifest = {
        "schemaVersion": 2,
        "mediaType": OCI_MANIFEST,
        "config": _descriptor(config_type, config),
        "layers": [_descriptor(layer_type, layer)],
        "annotations": {
            f"{_NOTE}created": "1970-01-01T00:00:00Z",
            f"{_NOTE}source": source,
            f"{_NOTE}revision": bundle.index.digest,
        },
    }
    content = json.dumps(manifest, sort_keys=True, separators=(",", ":")).encode()
    target = Repository(repository)
    target.upload(config)
    target.upload(layer)
    target.put_manifest(tag, content)
    return f"sha256:{sha256(content)}"


def _descriptor(media_type: str, content: bytes) -> Json:
    return {"mediaType": media_type, "digest": f"sha256:{sha256(content)}", "size": len(content)}


def _archive(bundle: StoredBundle) -> bytes:
    """With no time, owner or mode of this machine."""
    out = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=out, mode="wb", mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as archive,
    ):
        for name in sorted(list_files(bundle.folder)):
            content = read_bytes(bundle.folder / name, limits.DUMP_BYTES)
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return out.getvalue()
