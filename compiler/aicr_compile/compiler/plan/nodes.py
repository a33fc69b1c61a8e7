"""Chooses the nodes of each run of a check."""

from collections import Counter
from collections.abc import Collection, Sequence

from aicr_compile.compiler.options import NodeOptions
from aicr_compile.compiler.plan.eligibility import Refusal, most_devices, refusal, shortage
from aicr_compile.compiler.plan.inventory import Inventory, Node
from aicr_compile.compiler.plan.option_checks import parse_tolerations
from aicr_compile.compiler.plan.qualify import QualifiedCheck
from aicr_compile.compiler.plan.scopes import SCOPES
from aicr_compile.compiler.plan.scopes.interface import Group, Scope, Turns
from aicr_compile.compiler.plan.shape import Shape
from aicr_compile.core.errors import Position, Problems, abbreviate, input_error, suggest
from aicr_compile.core.located import Located
from aicr_compile.core.markup import count
from aicr_compile.formats.bundle import ExcludedNode
from aicr_compile.formats.report import ReportedNode, ReportedRun
from aicr_compile.formats.topology import Layout

ZONE = "topology.kubernetes.io/zone"
DEFAULT_ROUNDS = 2
_ALONE = Refusal("no possible partner: no other eligible node shares its zone, clique and scheduler")
_NO_GROUP = Refusal("no other eligible node is known to share its group", "--topology names the labels")
_NO_HEALTHY_PARTNER = Refusal(
    "no possible partner: its pool has no healthy node, so it needs a sweep of its own"
)


class NodeChooser:
    """Holds the nodes in scope, and keeps account of those that each check leaves out."""

    def __init__(
        self,
        options: NodeOptions,
        selection: Located,
        inventory: Inventory | None,
        reported: Sequence[ReportedNode] | None,
        problems: Problems,
    ) -> None:
        """`selection` is the recipe's `nodeSelection`; `reported` are the nodes of the report to retest."""
        self._options = options
        self._selection = selection
        self._inventory = inventory
        self._problems = problems
        self._reported = None if reported is None else {node.name: node for node in reported}
        self._left_out: dict[str, dict[str, Refusal]] = {}  # by check, then node
        self._owed: Sequence[ReportedRun] = ()
        self.sweep = options.sweep or bool(options.campaign) or reported is not None
        self.rounds = options.rounds or DEFAULT_ROUNDS
        self.tolerations = parse_tolerations(options.tolerations)
        from_flag = Located.of(dict(options.selector), Position("--node-selector"))
        self.selector = from_flag if options.selector else selection.get("selector") or from_flag
        self.avoided = sorted(selection.data("excludeNodes", default=()))
        self.nodes = self._in_scope(inventory) if inventory else {}
        self.names = list(self.nodes) if inventory else sorted(set(options.names) - set(self.avoided))
        for name in set(options.names) & set(self.avoided):
            problems.error("--node", f"the recipe's `excludeNodes` lists {name}")

    def begin_again(self, repaired: Collection[str], despite_cordon: Collection[str]) -> None:
        """The repaired nodes count as new. The others named are eligible though they are cordoned."""
        if self._reported:
            self._reported = {name: node for name, node in self._reported.items() if name not in repaired}
        for name in self.nodes.keys() & {*repaired, *despite_cordon}:
            self.nodes[name] = self.nodes[name].despite_cordon()

    def repeat(self, runs: Sequence[ReportedRun]) -> None:
        """A retest has these again, if none of their nodes is faulty or left out."""
        self._owed = runs

    def _in_scope(self, inventory: Inventory) -> dict[str, Node]:
        selector = self.selector.strings()
        named = set(self._options.names)
        avoided = set(self.avoided)
        scope = {
            node.name: node
            for node in inventory.nodes
            if node.matches(selector) and node.name not in avoided and (not named or node.name in named)
        }
        known = {node.name for node in inventory.nodes}
        for name in sorted(named - scope.keys() - avoided):
            if name in known:
                self._problems.error("--node", f"{name} is outside the node selector")
            elif name in inventory.others:
                self._problems.error("--node", f"{name} has no GPU")
            else:
                self._problems.error("--node", f"{name} is not in the inventory", suggest(name, known))
        if not scope and not named:
            message = "no GPU node matches the node selector" if known else "the inventory has no GPU node"
            self._problems.error(inventory.at, message)
        return scope

    def cap(self, check: QualifiedCheck) -> int | None:
        """The most nodes that the recipe and the catalog allow in one of its runs."""
        return min((cap.value for cap in self._caps(check)), default=None)

    def _caps(self, check: QualifiedCheck) -> list[Located]:
        caps = (self._selection.get("maxNodes"), check.row.get("cre", "nodeCap"))
        return [cap for cap in caps if cap and cap.value > 0]

    def node_count(self, check: QualifiedCheck) -> int:
        """How many nodes each of its runs has; or, where a run takes a whole group, the least."""
        scope = SCOPES[check.parts.scope]
        if self.sweep or not scope.grows:
            return scope.size
        if scope.whole and not self.names and not self._options.per_run:
            hint = "pass --inventory, --node or --nodes"
            raise input_error(
                check.request.at, f"{check.name} takes a whole {check.parts.scope}, of unknown size", hint
            )
        wanted = self._options.per_run or len(self._options.names) or scope.size
        if wanted < scope.size:
            flag, hint = ("--nodes", "") if self._options.per_run else ("--node", "add another --node")
            raise input_error(flag, f"{check.name} needs at least {scope.size} nodes, not {wanted}", hint)
        for cap in self._caps(check):
            if cap.value < scope.size:
                raise input_error(cap.at, f"{check.name} needs at least {scope.size} nodes")
            if cap.value < wanted:
                self._problems.warn(
                    cap.at, f"{check.name} is capped at {cap.value} nodes, not the {wanted} asked for"
                )
                wanted = cap.value
        return wanted

    def groups(self, check: QualifiedCheck, shape: Shape, size: int, layout: Layout) -> list[Group]:
        """The nodes of each of its runs. A sweep may give none."""
        scope = SCOPES[check.parts.scope]
        turns = Turns(self.rounds, layout)
        self._left_out[check.name] = {}
        if not self.names:
            self._require_selector(check, shape)
            return [()]
        pools = self._pools(check, shape)
        if self.sweep:
            return [group for pool in pools for group in self._sweep_pool(check.name, scope, pool, turns)]
        if scope.whole and not self._options.per_run and not self._options.names:
            if wholes := [group for pool in pools for group in scope.cover(pool, turns)]:
                return [max(wholes, key=len)[: self.cap(check)]]
            raise input_error(
                check.request.at,
                f"{check.name} finds no {check.parts.scope} of eligible nodes",
                _NO_GROUP.remedy,
            )
        largest = max(pools, key=len, default=[])
        if len(largest) < size:
            self._refuse_too_few(check.name, size, pools)
        if self._options.names and not scope.grows:
            return [group for pool in pools for group in scope.cover(pool, turns)]
        if unused := sorted(set(self._options.names) - set(largest[:size])):
            message = f"{check.name} runs on {size} nodes, and leaves out {abbreviate(unused)}"
            self._problems.warn("--node", message, "--sweep tests them all")
        return [tuple(largest[:size])]

    def campaign_pools(self, check: QualifiedCheck, shape: Shape) -> list[list[str]]:
        """The pools in which it has a possible run. A node that is short of devices is found faulty."""
        self._left_out[check.name] = {}
        most = most_devices(self.nodes.values(), shape)
        pools = self._pools(check, shape)
        least = SCOPES[check.parts.scope].size
        for name, node in self.nodes.items():
            if short := shortage(node, shape, most):
                self._left_out[check.name][name] = short
        pools = [[name for name in pool if name not in self._left_out[check.name]] for pool in pools]
        self._left_out[check.name] |= {name: _ALONE for pool in pools if len(pool) < least for name in pool}
        return [pool for pool in pools if len(pool) >= least]

    def _refuse_too_few(self, check: str, size: int, pools: Sequence[Sequence[str]]) -> None:
        if self._left_out[check]:
            hint = f"left out: {self.why_left_out(check)}"
        else:
            hint = "a run stays within one zone and NVLink clique" if len(pools) > 1 else "name more nodes"
        message = (
            f"{check} needs {count(size, 'node')}, "
            f"and only {max(map(len, pools), default=0)} can run it together"
        )
        raise input_error(self._inventory.at if self._inventory else "--node", message, hint)

    def _require_selector(self, check: QualifiedCheck, shape: Shape) -> None:
        at = check.request.at
        hint = "pass --node-selector, --node or --inventory"
        if why := check.parts.workload.needs_node_names:
            raise input_error(
                at, f"{check.name} needs node names: {why}", "pass --node twice, or --inventory"
            )
        if self.selector.value or check.own_runtime or check.definition.get("nodeSelector"):
            return
        if check.row.data("needsNodeChoice"):
            raise input_error(at, f"{check.name} cannot tell which nodes to use on this platform", hint)
        if not shape.selector.value:
            which = f"nodes that have {shape.gpus} GPUs free" if shape.gpus else "node"
            self._problems.warn(at, f"{check.name} will run on any {which}", hint)

    def _pools(self, check: QualifiedCheck, shape: Shape) -> list[list[str]]:
        """The eligible nodes, in sets whose members can be in one run."""
        if not self._inventory:
            return [self.names]
        label = check.transport.string("poolLabel") if check.transport else ""
        if label and not self.sweep and not any(label in node.labels for node in self.nodes.values()):
            message = f"no node has the label {label}, so the nodes of {check.name} may not be joined"
            self._problems.warn(self._inventory.at, message)
            label = ""
        pools: dict[tuple[str, str, bool], list[str]] = {}
        for name, node in self.nodes.items():
            if refused := refusal(node, shape, self.tolerations):
                self._left_out[check.name][name] = refused
            elif reason := check.parts.workload.refuse_node(node):
                self._left_out[check.name][name] = Refusal(reason)
            elif label and not node.labels.get(label):
                self._left_out[check.name][name] = Refusal(f"no possible partner: it lacks the label {label}")
            else:
                pools.setdefault(
                    (node.labels.get(ZONE, ""), node.labels.get(label, ""), bool(node.hami)), []
                ).append(name)
        return [pools[key] for key in sorted(pools)]

    def _sweep_pool(self, check: str, scope: Scope, pool: Sequence[str], turns: Turns) -> Sequence[Group]:
        if self._reported is None:
            wanted = pool
            groups = scope.cover(pool, turns)
            otherwise = _NO_GROUP if scope.whole and pool[1:] else _ALONE
        else:
            healthy, wanted = self._healthy_and_doubtful(check, pool)
            able = {*healthy, *wanted}
            again = [tuple(sorted(run.nodes)) for run in self._owed if run.check == check]
            groups = list(
                dict.fromkeys([*scope.retest(wanted, healthy, turns), *filter(able.issuperset, again)])
            )
            otherwise = _NO_HEALTHY_PARTNER
        for name in set(wanted).difference(*groups):
            self._left_out[check][name] = otherwise
        return groups

    def _healthy_and_doubtful(self, check: str, pool: Sequence[str]) -> tuple[list[str], list[str]]:
        """By the earlier report. A faulty node is neither, and a new one is doubtful."""
        healthy, doubtful = [], []
        for name in pool:
            node = (self._reported or {}).get(name)
            if node and node.status == "faulty":
                continue
            if node and node.checks.get(check) == "healthy":
                healthy.append(name)
            else:
                doubtful.append(name)
        return healthy, doubtful

    def leaves_out_every_node(self, check: str) -> bool:
        """Whether no node in scope can take part in it."""
        return bool(self.names) and len(self._left_out[check]) == len(self.names)

    def why_left_out(self, check: str) -> str:
        """The reasons, the commonest first, each with how many nodes it holds for and what changes it."""
        refusals = Counter(self._left_out[check].values()).most_common()
        return "; ".join(
            f"{refused.reason} ({', '.join(filter(None, (count(number, 'node'), refused.remedy)))})"
            for refused, number in refusals[:5]
        )

    def excluded_nodes(self, checks: Sequence[str]) -> list[ExcludedNode]:
        """Those that any of these checks leaves out."""
        excluded = []
        for name in sorted({name for check in checks for name in self._left_out[check]}):
            reasons = {
                check: self._left_out[check][name].reason for check in checks if name in self._left_out[check]
            }
            distinct = set(reasons.values())
            by_check = "; ".join(f"{check}: {why}" for check, why in reasons.items())
            excluded.append(
                ExcludedNode(name, distinct.pop() if len(distinct) == 1 else by_check, list(reasons))
            )
            for check in reasons:
                if self._left_out[check][name].is_fault:
                    excluded[-1].reason = reasons[check]
                    excluded[-1].faulty = True
        return excluded
