"""Judges each GPU by what nvidia-smi says of it. An absent value, or text for a number, is never zero."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aicr_compile.evaluator.codes import Code
from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, NOTE, PASS, WHOLE_LOG, Finding, Quote, lacks
from aicr_compile.evaluator.parsers.gpus import REPLACE, RESEAT, RESET, Gpu, judge_count, singled_out
from aicr_compile.evaluator.parsers.interface import Output, Reading
from aicr_compile.evaluator.parsers.node.smi import SLOWDOWNS, Links, Listing, State, listings, nvlinks
from aicr_compile.evaluator.parsers.transcript import Transcript
from aicr_compile.formats.demand import Demand

_FABRIC_MANAGER = "Check Fabric Manager and the NVLink switches, and run it again."
_AS_A_CARD = re.compile(r"PCIe|\bNVL\b", re.IGNORECASE)  # Such a GPU has NVLinks only if it is bridged.


class _Sign(NamedTuple):
    """Something about one GPU. `clue` is on the line to quote."""

    code: Code
    fails: bool
    words: str
    advice: str
    clue: str = ""


def read_health(output: Output, demand: Demand) -> Reading:
    """Its NVLinks are in an output of their own."""
    judge = _Judge(Transcript(output, "nvidia-smi"), demand)
    found = list(listings(judge.transcript))
    for listing in found:
        judge.listing(listing)
    gpus = [state.gpu for state in found[-1].states] if found else judge.transcript.listed
    links = nvlinks(judge.transcript, gpus)
    if links or found:
        judge.links(links, len(gpus))
    if links and not found:
        message = "the log shows the GPUs' NVLinks, and nothing else of their health"
        judge.transcript.add(lacks("health-unknown", message, "Add the output of `nvidia-smi -q -x`."))
    elif found and not judge.transcript.has(FAIL, INCONCLUSIVE):
        message = (
            f"all {len(gpus)} GPU(s) are sound in ECC, remapping, PCIe width, throttling and fabric state"
        )
        judge.transcript.add(Finding("gpus-healthy", PASS, message))
    gpus = gpus or [item.gpu for item in links]
    faulty = [] if judge.blames_the_node else singled_out(judge.accused, len(gpus))
    return judge.transcript.reading(bool(found or links), gpus, faulty)


class _Judge:
    def __init__(self, transcript: Transcript, demand: Demand) -> None:
        self.transcript = transcript
        self._demand = demand
        self.accused: set[Gpu] = set()
        self.blames_the_node = False

    def listing(self, listing: Listing) -> None:
        states = listing.states
        self._count(len(states), listing.is_closed)
        # With no width to demand, the widest link of the node stands for it.
        widest = max((_width(state) or 0 for state in states), default=0)
        width = int(self._demand.setting("pcieWidth") or widest)
        for state in states:
            for sign in _signs(state, width, bool(self._demand.setting("nvlinkDomain"))):
                place = self.transcript.text.find(sign.clue, state.start) if listing.is_closed else -1
                self._add(state.gpu, sign, self.transcript.line_at(max(place, state.start)))

    def links(self, found: Sequence[Links], gpus: int) -> None:
        stated = int(self._demand.setting("nvlinks") or 0)
        if not found:
            if self._demand.may_be_partial:
                message = "the log does not show the NVLinks, so they are not judged"
                self.transcript.add(Finding("nvlinks-unshown", NOTE, message, "Add `nvidia-smi nvlink -s`."))
            elif stated and not self.transcript.has(FAIL):
                self.transcript.add(lacks("nvlinks-unshown", "the log does not show the NVLinks", WHOLE_LOG))
            return
        if len(found) < (gpus or self._demand.ranks or 0):
            self.transcript.add(lacks("log-cut", "the NVLinks of some GPUs are not shown", WHOLE_LOG))
        most = max(item.up for item in found)
        sound = True
        for item in found:
            wanted = most if _AS_A_CARD.search(item.product) else stated or most
            if item.up < wanted:
                sound = False
                is_down = item.down is None or item.down > 0
                words = (
                    f"has {item.up} of {wanted} NVLinks up"
                    if is_down
                    else f"shows {item.up} of {wanted} NVLinks"
                )
                sign = _Sign("nvlinks-down", True, words, RESEAT) if is_down else _unknown(words)
                self._add(item.gpu, sign, item.lines)
        if sound and most:
            self.transcript.add(
                Finding("nvlinks-up", PASS, f"each of {len(found)} GPU(s) has {most} NVLinks up")
            )

    def _count(self, found: int, is_closed: bool) -> None:
        miscount = judge_count(found, self._demand.ranks)
        if not found or (miscount and miscount.verdict == FAIL and not is_closed):
            self.transcript.add(
                lacks("log-cut", f"the log shows only {found} GPU(s), and may be cut", WHOLE_LOG)
            )
        elif miscount:
            self.transcript.add(miscount)
            self.blames_the_node = True

    def _add(self, gpu: Gpu, sign: _Sign, lines: tuple[Quote, ...]) -> None:
        message = f"{gpu.describe()} {sign.words}"
        self.transcript.add(
            Finding(sign.code, FAIL if sign.fails else INCONCLUSIVE, message, sign.advice, lines)
        )
        if sign.fails:
            self.accused.add(gpu)


def _signs(state: State, width: int, needs_domain: bool) -> Iterator[_Sign]:
    if state.is_lost:
        yield _Sign("gpu-lost", True, "has fallen off the bus", RESEAT, "GPU is lost")
        return
    yield from _memory(state)
    yield from _link_and_clocks(state, width)
    yield from _fabric(state, needs_domain)
    if (action := state.value("recovery")) not in ("", "None"):
        yield _Sign("recovery-needed", True, f"asks for recovery: {action}", RESET, "gpu_recovery_action")


def _unknown(words: str) -> _Sign:
    return _Sign("health-unknown", False, words, "Read nvidia-smi's output, and check the driver.")


def _memory(state: State) -> Iterator[_Sign]:
    counts = state.known("uncorrectable")
    numbers = [int(text) for text in counts if re.fullmatch("[0-9]{1,20}", text)]
    if any(numbers):
        words = f"has had {sum(numbers)} uncorrectable ECC error(s) since its driver loaded"
        yield _Sign("ecc-errors", True, words, RESET, f"uncorrectable>{max(numbers)}<")
    elif state.value("ecc") == "Disabled":
        advice = "Turn ECC on, reboot, and run it again."
        yield _Sign("ecc-off", False, "has ECC off, so its memory cannot be judged", advice, "current_ecc")
    elif not counts or len(numbers) < len(counts):
        yield _unknown("does not show its ECC errors")
    if state.value("sram limit") == "Yes":
        yield _Sign("ecc-errors", True, "has had too many SRAM errors", REPLACE, "sram_threshold_exceeded")
    if state.value("remap failure") == "Yes":
        yield _Sign(
            "rows-remapping", True, "could not remap a bad row of memory", REPLACE, "remapped_row_failure"
        )
    elif "Yes" in state.known("remap pending"):
        yield _Sign("rows-remapping", True, "has bad memory that awaits remapping", RESET, "_pending>Yes")
    elif {*state.known("remap pending"), *state.known("remap failure")} != {"No"} and state.value(
        "mig"
    ) != "Enabled":
        yield _unknown("does not show its remapped rows")


def _width(state: State) -> int | None:
    match = re.fullmatch("([0-9]{1,3})x?", state.value("width"))
    return int(match[1]) if match else None


def _link_and_clocks(state: State, wanted: int) -> Iterator[_Sign]:
    """An idle link drops to generation 1, and a software power cap is benign, so neither is judged."""
    if (width := _width(state)) is None:
        yield _unknown("does not show its PCIe width")
    elif width < wanted:
        yield _Sign("pcie-narrow", True, f"has {width} of {wanted} PCIe lanes", RESEAT, "current_link_width")
    if active := [name for name in SLOWDOWNS if "Active" in state.known(name)]:
        advice = "Check the node's cooling and power; replace the GPU if it stays."
        yield _Sign(
            "gpu-throttled", True, f"is slowed down: {', '.join(active)}", advice, f"reason_{active[0]}"
        )
    elif state.value("hw_slowdown") != "Not Active":
        yield _unknown("does not show whether it is throttled")


def _fabric(state: State, needs_domain: bool) -> Iterator[_Sign]:
    progress = state.value("fabric state")
    health = state.value("fabric health")
    if health == "Unhealthy" or state.value("fabric route") == "True":
        advice = "Reset the GPU. If it stays, reseat its tray and check the NVLink switches."
        yield _Sign(
            "fabric-unhealthy", True, "has an unhealthy route to the NVLink fabric", advice, "<summary>"
        )
    elif progress and (progress, state.value("fabric status")) != ("Completed", "Success"):
        words = f"has not joined the NVLink fabric: {progress}, {state.value('fabric status') or 'no status'}"
        yield _Sign("fabric-not-ready", False, words, _FABRIC_MANAGER, "<state>")
    elif health not in ("", "Healthy") or state.value("fabric bandwidth") not in ("", "Full"):
        words = f"has a fabric that is not whole: {health or 'no summary'}, {state.value('fabric bandwidth')}"
        yield _Sign("fabric-not-ready", False, words.rstrip(", "), _FABRIC_MANAGER, "<health>")
    elif needs_domain and not state.value("fabric domain").strip("0-"):
        yield _Sign("fabric-not-ready", False, "is in no NVLink domain", _FABRIC_MANAGER, "<clusterUuid>")
