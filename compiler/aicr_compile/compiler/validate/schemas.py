"""Checks objects against our closed schemas, and against a cluster's own CRDs."""

from collections.abc import Sequence
from functools import cache

from aicr_compile.compiler.sources import Dump
from aicr_compile.core.errors import Position, Problems, input_error
from aicr_compile.core.located import Json, Located, dig
from aicr_compile.core.schema import DATA, Schema, schema


@cache
def _schema_of(kind: str) -> Schema | None:
    known = kind.isalnum() and (DATA / "schemas" / "kinds" / f"{kind.lower()}.schema.json").is_file()
    return schema(f"kinds/{kind.lower()}") if known else None


class Validator:
    """Reports to `problems` each object that does not fit."""

    def __init__(self, crds: Sequence[Dump], problems: Problems) -> None:
        self.problems = problems
        self._definitions: dict[tuple[str, str], list[Json]] = {}  # by group and kind
        self._compiled: dict[tuple[str, str], list[Schema]] = {}
        self._failed: set[Located] = set()
        for dump in crds:
            items = [
                item for document in dump.documents for item in dig(document, "items", default=[document])
            ]
            found = [item for item in items if dig(item, "kind") == "CustomResourceDefinition"]
            if not found:
                problems.error(dump.file, "this file holds no CustomResourceDefinition")
            for item in found:
                key = str(dig(item, "spec", "group")), str(dig(item, "spec", "names", "kind"))
                self._definitions.setdefault(key, []).append(item)

    def check(self, manifest: Json, source: Located | None = None) -> None:
        """`source` gives positions. Runs share their sources, so each is reported on once."""
        kind = str(manifest["kind"])
        source = source or Located(None, Position("(compiler)"))
        ours = _schema_of(kind)
        if not ours:
            self.problems.error(
                source.nearest(["kind"]).at, f"a bundle cannot hold a {kind}: it has no schema"
            )
            return
        for checker in (ours, *self._from_crds(str(manifest["apiVersion"]), kind)):
            if source not in self._failed and (violations := checker.violations(manifest)):
                self._failed.add(source)
                by = "" if checker is ours else ", by the cluster's CRD"
                for found in violations:
                    self.problems.error(found.position(source), f"{kind}: {found.message}{by}", found.hint)

    def warn_of_unused_crds(self) -> None:
        """For when every object has been checked."""
        if self._definitions and not any(self._compiled.values()):
            self.problems.warn("--crd", "none of these CRDs defines a kind that the bundle holds")

    def _from_crds(self, api_version: str, kind: str) -> list[Schema]:
        if (api_version, kind) not in self._compiled:
            group, _, version = api_version.rpartition("/")
            self._compiled[api_version, kind] = found = []
            for definition in self._definitions.get((group, kind), ()):
                versions = dig(definition, "spec", "versions", default=[])
                served = next((v for v in versions if dig(v, "name") == version and dig(v, "served")), None)
                if served is None:
                    self.problems.error("--crd", f"the cluster's CRD does not serve {kind} as {api_version}")
                    continue
                try:
                    root = _closed(dig(served, "schema", "openAPIV3Schema", default={}))
                    root.get("properties", {}).update(apiVersion={}, kind={}, metadata={})
                    found.append(Schema(root))
                except (AttributeError, TypeError, ValueError) as error:
                    raise input_error(
                        "--crd", f"the CRD of {kind} has a malformed schema: {str(error)[:200]}"
                    ) from None
        return self._compiled[api_version, kind]


def _closed(openapi: Json) -> Json:
    """A structural schema as JSON Schema, refusing what the API server would prune. CEL rules are not run."""
    kept = (
        "type",
        "enum",
        "required",
        "pattern",
        "minimum",
        "maximum",
        "minLength",
        "maxLength",
        "minItems",
        "maxItems",
    )
    result = {key: openapi[key] for key in kept if key in openapi}
    if openapi.get("x-kubernetes-int-or-string"):
        result["type"] = ["string", "integer"]
    if "items" in openapi:
        result["items"] = _closed(openapi["items"])
    if isinstance(openapi.get("additionalProperties"), dict):
        result["additionalProperties"] = _closed(openapi["additionalProperties"])
    elif "properties" in openapi:
        fields = openapi["properties"]
        result["properties"] = {name: _closed(field) for name, field in fields.items()}
        result["additionalProperties"] = bool(openapi.get("x-kubernetes-preserve-unknown-fields"))
        result["required"] = [
            name for name in openapi.get("required", ()) if "default" not in fields.get(name, {})
        ]
    return result
