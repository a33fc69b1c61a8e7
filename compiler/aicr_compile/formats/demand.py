"""What a run demands of its log. The gate and the evaluator hand the same thing to the judge."""

from aicr_compile.core.located import Json


def log_demand(run: Json, transport: Json, threshold: Json | None) -> Json:
    return {
        "transport": transport,
        "hosts": run["nodeCount"],
        "ranks": run["nodeCount"] * run["gpusPerNode"],
        "max_bytes": run["maxBytes"],
        "operator": threshold["operator"] if threshold else None,
        "bound": threshold["effective"] if threshold else None,
    }
