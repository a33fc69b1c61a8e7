"""Chooses the nodes of each run of a check."""

from collections import Counter
from collections.abc import Sequence

from aicr_compile.api.inputs import Inputs
from aicr_compile.compiler.plan.eligibility import refusal
from aicr_compile.compiler.plan.flags import parse_tolerations
from aicr_compile.compiler.plan.inventory import Inventory, Node
from aicr_compile.compiler.plan.pairing import pair_up, pair_with_healthy
from aicr_compile.compiler.plan.qualify import Workload
from aicr_compile.compiler.plan.shape import Shape
from aicr_compile.core.errors import Position, Problems, abbreviate, input_error, suggest
from aicr_compile.core.located import Json, Located

ZONE = "topology.kubernetes.io/zone"
Group = tuple[str, ...]  # empty where only a selector is known


class NodeChooser:
    def __init__(
        self,
        inputs: Inputs,
        selection: Located,
        inventory: Inventory | None,
        previous: Json | None,
        problems: Problems,
    ) -> None:
        """`selection` is the recipe's `nodeSelection`; `previous` is the report to retest."""
        self.inputs = inputs
        self.selection = selection
        self.inventory = inventory
        self.previous = {node["name"]: node for node in previous["nodes"]} if previous else None
        self.problems = problems
        self.sweep = inputs.sweep or previous is not None
        self.tolerations = parse_tolerations(inputs.tolerations)
        from_flag = Located.of(dict(inputs.node_selector), Position("--node-selector"))
        self.selector = from_flag if inputs.node_selector else selection.get("selector") or from_flag
        self.avoided = sorted(selection.data("excludeNodes", default=()))
        self.machines = self._in_scope(inventory) if inventory else {}
        self.names = list(self.machines) if inventory else sorted(set(inputs.node_names) - set(self.avoided))
        self.excluded: dict[str, dict[str, str]] = {}  # node, then check, to the reason
        for name in set(inputs.node_names) & set(self.avoided):
            problems.error("--node", f"the recipe's `excludeNodes` lists {name}")

    def _in_scope(self, inventory: Inventory) -> dict[str, Node]:
        selector, named, avoided = self.selector.strings(), set(self.inputs.node_names), set(self.avoided)
        scope = {
            m.name: m
            for m in inventory.nodes
            if m.matches(selector) and m.name not in avoided and (not named or m.name in named)
        }
        known = {machine.name for machine in inventory.nodes}
        for name in sorted(named - scope.keys() - avoided):
            if name in known or name in inventory.others:
                self.problems.error(
                    "--node", f"{name} {'is outside the node selector' if name in known else 'has no GPU'}"
                )
            else:
                self.problems.error("--node", f"{name} is not in the inventory", suggest(name, known))
        if not scope and not named:
            self.problems.error(
                inventory.at,
                "no GPU node matches the node selector" if known else "the inventory has no GPU node",
            )
        return scope

    def node_count(self, workload: Workload) -> int:
        if self.sweep:
            return 2
        wanted = self.inputs.nodes or len(self.inputs.node_names) or 2
        if wanted < 2:
            raise input_error(
                "--node",
                f"{workload.demand.name} needs at least two nodes, and one is named",
                "add another --node",
            )
        for cap in (self.selection.get("maxNodes"), workload.row.get("cre", "nodeCap")):
            if cap and cap.value == 1:
                raise input_error(cap.at, "a check needs at least two nodes")
            if cap and 0 < cap.value < wanted:
                self.problems.warn(
                    cap.at,
                    f"{workload.demand.name} is capped at {cap.value} nodes, not the {wanted} asked for",
                )
                wanted = cap.value
        return wanted

    def groups(self, workload: Workload, shape: Shape, size: int) -> list[Group]:
        check = workload.demand.name
        if not self.names:
            self._require_selector(workload, shape)
            return [()]
        pools = self._pools(workload, shape)
        if self.sweep:
            return [pair for pool in pools for pair in self._pairs(pool, check)]
        pool = max(pools, key=len, default=[])
        if len(pool) < size:
            reasons = Counter(reasons[check] for reasons in self.excluded.values() if check in reasons)
            left_out = abbreviate(f"{number} {reason}" for reason, number in reasons.most_common())
            hint = (
                f"left out: {left_out}"
                if reasons
                else "a run stays within one zone and NVLink clique"
                if len(pools) > 1
                else "name more nodes"
            )
            raise input_error(
                self.inventory.at if self.inventory else "--node",
                f"{check} needs {size} nodes, and only {len(pool)} can run it together",
                hint,
            )
        if unused := sorted(set(self.inputs.node_names) - set(pool[:size])):
            self.problems.warn(
                "--node",
                f"{check} runs on {size} nodes, and leaves out {abbreviate(unused)}",
                "--sweep tests them all",
            )
        return [tuple(pool[:size])]

    def _require_selector(self, workload: Workload, shape: Shape) -> None:
        check = workload.demand.name
        if workload.is_cre:
            raise input_error(
                workload.demand.at,
                f"{check} needs node names: without them CRE takes every GPU node",
                "pass --node twice, or --inventory",
            )
        if self.selector.value or workload.own_runtime:
            return
        hint = "pass --node-selector, --node or --inventory"
        if workload.row.data("needsNodeChoice"):
            raise input_error(
                workload.demand.at, f"{check} cannot tell which nodes to use on this platform", hint
            )
        if not shape.selector.value:
            self.problems.warn(
                workload.demand.at, f"{check} will run on any nodes that have {shape.gpus} GPUs free", hint
            )

    def _exclude(self, name: str, check: str, reason: str) -> None:
        self.excluded.setdefault(name, {})[check] = reason

    def _pools(self, workload: Workload, shape: Shape) -> list[list[str]]:
        """The eligible nodes, in sets whose members can be in one run."""
        if not self.inventory:
            return [self.names]
        check = workload.demand.name
        label = workload.transport.string("poolLabel") if workload.transport else ""
        if (
            label
            and not self.sweep
            and not any(label in machine.labels for machine in self.machines.values())
        ):
            self.problems.warn(
                self.inventory.at, f"no node has the label {label}, so the nodes of {check} may not be joined"
            )
            label = ""
        pools: dict[tuple[str, str, bool], list[str]] = {}
        for name, machine in self.machines.items():
            reason = refusal(machine, shape, self.tolerations, workload.is_cre)
            if not reason and label and not machine.labels.get(label):
                reason = f"no possible partner: it lacks the label {label}"
            if reason:
                self._exclude(name, check, reason)
            else:
                pools.setdefault(
                    (machine.labels.get(ZONE, ""), machine.labels.get(label, ""), bool(machine.hami)), []
                ).append(name)
        return [pools[key] for key in sorted(pools)]

    def _pairs(self, pool: Sequence[str], check: str) -> Sequence[Group]:
        rounds = self.inputs.rounds or 2
        if self.previous is None:
            if len(pool) == 1:
                self._exclude(
                    pool[0],
                    check,
                    "no possible partner: no other eligible node shares its zone, clique and scheduler",
                )
            return pair_up(pool, rounds)
        reported = [
            self.previous.get(name, {"name": name, "status": "untested", "checks": {}}) for name in pool
        ]
        status = {
            node["name"]: node["checks"].get(check, "untested")
            for node in reported
            if node["status"] != "faulty"
        }
        healthy = [name for name in status if status[name] == "healthy"]
        doubtful = [name for name in status if status[name] != "healthy"]
        for name in () if healthy else doubtful:
            self._exclude(
                name,
                check,
                "no possible partner: its pool has no healthy node, so it needs a sweep of its own",
            )
        return pair_with_healthy(doubtful, healthy, rounds)

    def excluded_nodes(self) -> list[Json]:
        found = []
        for name, reasons in sorted(self.excluded.items()):
            distinct = dict.fromkeys(reasons.values())
            reason = (
                next(iter(distinct))
                if len(distinct) == 1
                else "; ".join(f"{check}: {why}" for check, why in reasons.items())
            )
            found.append({"name": name, "reason": reason, "checks": list(reasons)})
        return found
