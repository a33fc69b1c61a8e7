"""A BuildConfig, for `--config`."""

from aicr_compile.api.config import API_VERSION, KEYS, KIND
from tools.schemas.words import (
    BOOLEAN,
    NAME,
    NUMBER,
    OPEN,
    TEXT,
    closed,
    integer,
    map_of,
    one_of,
    typed_by_hand,
)

_ONE_OR_MORE = {"type": [*TEXT["type"], "array"], "items": TEXT}
_FORMS = {
    "text": TEXT,
    "texts": _ONE_OR_MORE,
    "map": map_of(_ONE_OR_MORE),
    "path": NAME,
    "paths": {"type": ["string", "array"], "minLength": 1, "items": NAME},
    "boolean": BOOLEAN,
    "integer": integer(1),
    "number": NUMBER,
    "fraction": TEXT,
}
SPEC = typed_by_hand(**{key: _FORMS[form] for key, (_, form) in KEYS.items()})
CONFIG = closed({"apiVersion": one_of(API_VERSION), "kind": one_of(KIND), "spec": SPEC}, metadata=OPEN)
