import json
from pathlib import Path

from tools.schemas import catalog, config, kinds, outputs, recipes

FOLDER = Path(__file__).parents[2] / "schemas"
SCHEMAS = {
    "overlay": recipes.OVERLAY,
    "mixin": recipes.MIXIN,
    "recipe": recipes.RECIPE,
    "registry": recipes.REGISTRY,
    "snapshot": recipes.SNAPSHOT,
    "inventory": recipes.INVENTORY,
    "catalog": catalog.CATALOG,
    "lock": catalog.LOCK,
    "bundle": outputs.BUNDLE,
    "evidence": outputs.EVIDENCE,
    "attempt": outputs.ATTEMPT,
    "report": outputs.REPORT,
    "report-diff": outputs.REPORT_DIFF,
    "config": config.CONFIG,
} | {f"kinds/{name.lower()}": schema for name, schema in kinds.KINDS.items()}


def files() -> dict[Path, str]:
    header = {"$schema": "http://json-schema.org/draft-07/schema#"}
    return {
        FOLDER / f"{name}.schema.json": json.dumps(header | {"title": name} | schema, indent=1) + "\n"
        for name, schema in SCHEMAS.items()
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
