"""What the reader keeps of one benchmark in a log."""

from collections import Counter
from typing import NamedTuple

from aicr_compile.evaluator.findings import Quote
from aicr_compile.evaluator.parsers.ending import EndingSigns
from aicr_compile.evaluator.parsers.interface import Rank

Process = tuple[str, int]  # host and pid
Machine = tuple[str, int]  # a host's name, and which of those that have it


class Header(NamedTuple):
    """The line that gives the sizes to run."""

    min_bytes: int
    max_bytes: int
    step: int
    multiplies: bool
    validates: bool
    quote: Quote


class Row(NamedTuple):
    """One message size. The bandwidths are out of place, and NaN unless the row is whole."""

    size: int
    busbw: float
    algbw: float
    corrupt: bool
    checked: bool
    checked_in_place: bool | None  # None where the row is cut before that
    whole: bool
    reduces: bool  # it names a reduction
    rooted: bool
    lines: tuple[Quote, ...]


class Footer(NamedTuple):
    """The line that counts the values out of bounds."""

    is_ok: bool
    quote: Quote


class Channel(NamedTuple):
    """A connection between two ranks."""

    sender: int
    receiver: int
    direction: str  # which end printed it: "send", "receive" or ""
    via: str


class Communicator(NamedTuple):
    """The size of a group of ranks, as NCCL itself states it."""

    ranks: int
    nodes: int | None
    mnnvl: bool | None


class Benchmark:
    """One start of the program. Each fact is kept once, with the first line that showed it."""

    def __init__(self) -> None:
        self.preamble: set[str] = set()  # which of the opening lines were seen
        self.program: tuple[str, Quote] | None = None
        self.header: Header | None = None
        self.reduced: tuple[int, Quote] | None = None
        self.version: str | None = None
        self.ranks: dict[int, Rank] = {}
        self.columns: list[str] = []
        self.rows: list[Row] = []
        self.out_of_bounds: Footer | None = None
        self.average: Quote | None = None
        self.signs = EndingSigns("mpirun")
        self.ended = False  # mpirun has exited
        self.warnings: list[Quote] = []
        self.networks: dict[tuple[Process, int, str], Quote] = {}  # by process, device and name
        self.details: dict[tuple[str, Process, str], Quote] = {}  # by pattern, process and value
        self.channels: dict[Channel, Quote] = {}
        self.communicators: dict[Communicator, Quote] = {}
        self.cliques: dict[int, Quote] = {}  # by size
        self.gpu_errors: dict[tuple[Process, int | None], Quote] = {}
        self.gap: Quote | None = None
        self.overflowed = False
        self.last_line: tuple[Quote, ...] = ()

    @property
    def in_table(self) -> bool:
        """Whether its table has begun."""
        return bool(self.columns or self.rows or self.out_of_bounds or self.average)

    @property
    def began(self) -> bool:
        """Whether the benchmark itself has printed anything."""
        spoke = self.preamble or self.ranks or self.networks or self.channels or self.warnings
        return bool(spoke or self.in_table or any("Test " in said.text for said in self.signs.failures))

    @property
    def finished(self) -> bool:
        """Whether both lines that end its table were seen."""
        return bool(self.out_of_bounds and self.average)

    @property
    def wrong_values(self) -> tuple[Quote, ...]:
        """The first lines that show some."""
        rows = (row for row in self.rows if row.corrupt and (row.whole or not self.finished))
        lines = [line for row in rows for line in row.lines][:3]
        if self.out_of_bounds and not self.out_of_bounds.is_ok:
            lines.append(self.out_of_bounds.quote)
        return tuple(lines)

    def machines(self) -> dict[int, Machine]:
        """Of each rank. A GPU that recurs tells hosts of one name apart, if NCCL's count agrees."""
        counted = {item.nodes for item in self.communicators if not item.mnnvl}
        for field in ("bus", "device"):
            seen: Counter[tuple[str, object]] = Counter()
            machines = {}
            for number, rank in sorted(self.ranks.items()):
                gpu = rank.host, getattr(rank, field)
                machines[number] = rank.host, seen[gpu]
                seen[gpu] += 1
            if not self.cliques and counted == {len(set(machines.values()))}:
                return machines
        return {number: (rank.host, 0) for number, rank in self.ranks.items()}

    @property
    def ranks_are_whole(self) -> bool:
        """A cut can take either end of the rank list."""
        closed = self.in_table or any(item.ranks == len(self.ranks) for item in self.communicators)
        larger = any(item.ranks > len(self.ranks) for item in self.communicators)
        return bool(self.ranks) and closed and not larger and max(self.ranks) == len(self.ranks) - 1
