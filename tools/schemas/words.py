"""A few words to write JSON Schemas with."""

from typing import Any

Schema = dict[str, Any]

STRING: Schema = {"type": "string"}
NAME: Schema = {"type": "string", "minLength": 1}
BOOLEAN: Schema = {"type": "boolean"}
NUMBER: Schema = {"type": "number"}
OPEN: Schema = {"type": "object"}
# A string field keeps its source text, so an unquoted 1.30 is welcome.
TEXT: Schema = {"type": ["string", "number", "boolean"]}
DIGEST: Schema = {"type": "string", "pattern": "^sha256:[0-9a-f]{64}$"}
DNS_LABEL: Schema = {"type": "string", "pattern": "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", "maxLength": 63}
NODE_NAME: Schema = {"type": "string", "pattern": "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", "maxLength": 253}
VERSION: Schema = {"const": 1}


def integer(minimum: int = 0) -> Schema:
    return {"type": "integer", "minimum": minimum}


def one_of(*values: str) -> Schema:
    return {"enum": list(values)}


def list_of(item: Schema, **more: Any) -> Schema:
    return {"type": "array", "items": item, **more}


def map_of(item: Schema) -> Schema:
    return {"type": "object", "additionalProperties": item}


def nullable(schema: Schema) -> Schema:
    if "enum" in schema:
        return schema | {"enum": [*schema["enum"], None]}
    if "type" not in schema:
        return schema
    types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    return schema | {"type": list(dict.fromkeys([*types, "null"]))}


def closed(required: dict[str, Schema] | None = None, /, **optional: Schema) -> Schema:
    schema = {"type": "object", "properties": (required or {}) | optional, "additionalProperties": False}
    return schema | {"required": list(required)} if required else schema


def typed_by_hand(required: dict[str, Schema] | None = None, /, **optional: Schema) -> Schema:
    """Closed, where an optional key may be left without a value."""
    return closed(required, **{name: nullable(schema) for name, schema in optional.items()})


def extensible(required: dict[str, Schema] | None = None, /, **optional: Schema) -> Schema:
    return closed(required, **optional) | {"additionalProperties": True}


def about(description: str, schema: Schema) -> Schema:
    return {"description": description} | schema
