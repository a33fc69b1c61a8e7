"""The base of every typed model that is stored as JSON."""

import json
from typing import Any, TypeVar

import msgspec

from aicr_compile.core.errors import input_error
from aicr_compile.core.schema import check_data


class Model(msgspec.Struct, rename="camel"):
    """Its fields are snake_case here, and camelCase in the file. One that is UNSET is left out."""

    def as_json(self) -> dict[str, Any]:
        """Plain data, as the file holds it."""
        data: dict[str, Any] = msgspec.to_builtins(self)
        return data


M = TypeVar("M", bound=Model)


def read_model(model: type[M], schema: str, data: Any, file: str) -> M:
    """Raises InputError unless the data fits the model's schema, which gives the better messages."""
    check_data(schema, data, file)
    version = data.get("formatVersion")
    if isinstance(version, float):  # as a program that knows no integers writes it
        data = data | {"formatVersion": int(version)}
    try:
        return msgspec.convert(data, model, strict=False)
    except msgspec.ValidationError as error:
        raise input_error(file, str(error)) from None


def indented_json(data: Any) -> str:
    """With sorted keys, as `json.dumps` with `indent=2` gives it, which is many times slower."""
    return msgspec.json.format(json.dumps(data, sort_keys=True), indent=2) + "\n"
