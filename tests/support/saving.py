"""The ways that people and Windows save one and the same document."""

import json

import yaml


def _yaml(data):
    return yaml.safe_dump(data, allow_unicode=True)


WAYS_TO_SAVE = {
    "plain": (".yaml", lambda data: _yaml(data).encode()),
    "yml": (".yml", lambda data: _yaml(data).encode()),
    "bom": (".yaml", lambda data: _yaml(data).encode("utf-8-sig")),
    "crlf": (".yaml", lambda data: _yaml(data).replace("\n", "\r\n").encode()),
    "powershell": (".yaml", lambda data: _yaml(data).replace("\n", "\r\n").encode("utf-16")),
    "no-last-newline": (".yaml", lambda data: _yaml(data).rstrip().encode()),
    "markers-and-comments": (".yaml", lambda data: f"# mine\n---\n{_yaml(data)}...\n---\n# end\n".encode()),
    "json": (".json", lambda data: json.dumps(data, indent="\t").encode()),
    "json-in-utf16": (".yaml", lambda data: json.dumps(data).encode("utf-16")),
}
