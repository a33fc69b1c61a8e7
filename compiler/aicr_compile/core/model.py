"""The base of every typed model that is stored as JSON."""

from typing import Any, TypeVar

import msgspec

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
    return msgspec.convert(data, model, strict=False)
