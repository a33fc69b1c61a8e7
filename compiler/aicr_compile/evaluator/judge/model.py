"""What the reader keeps of a run, and what the judge says of it."""

from typing import Any, NamedTuple

PASS, FAIL, INCONCLUSIVE, NOTE = "pass", "fail", "inconclusive", "note"
Process = tuple[str, int]  # host and pid


class Quote(NamedTuple):
    line: int
    text: str


class Finding(NamedTuple):
    verdict: str
    message: str
    next: str = ""  # what to look at
    lines: tuple[Quote, ...] = ()
    lacking: bool = False  # it only says what the log lacks, as any run that ended early would


def lacks(message: str, advice: str, lines: tuple[Quote, ...] = ()) -> Finding:
    """A finding that some evidence is missing."""
    return Finding(INCONCLUSIVE, message, advice, lines, lacking=True)


class Demand(NamedTuple):
    transport: dict[str, Any]  # its proof, as the catalog gives it
    hosts: int
    ranks: int | None = None
    max_bytes: int | None = None
    operator: str | None = None
    bound: float | None = None


class Header(NamedTuple):
    min_bytes: int
    max_bytes: int
    step: int
    multiplies: bool
    validates: bool
    quote: Quote


class Rank(NamedTuple):
    number: int
    group: int
    host: str
    pid: int
    device: int
    bus: str
    gpu: str
    quote: Quote


class Row(NamedTuple):
    size: int
    busbw: float  # out of place
    corrupt: bool
    checked: bool
    whole: bool
    reduces: bool  # by its redop and root, it could be an all-reduce
    lines: tuple[Quote, ...]


class Channel(NamedTuple):
    sender: int
    receiver: int
    direction: str  # which end printed it: "send", "receive" or ""
    via: str


class Communicator(NamedTuple):
    ranks: int
    nodes: int | None
    mnnvl: bool | None


class Run:
    """One run of the benchmark. Each fact is kept once, with the first line that showed it."""

    def __init__(self) -> None:
        self.preamble: set[str] = set()  # which of the opening lines were seen
        self.program: tuple[str, Quote] | None = None
        self.header: Header | None = None
        self.reduced: tuple[int, Quote] | None = None
        self.version: str | None = None
        self.ranks: dict[int, Rank] = {}
        self.columns: list[str] = []
        self.rows: list[Row] = []
        self.out_of_bounds: tuple[bool, Quote] | None = None  # whether it said OK
        self.average: Quote | None = None
        self.failures: list[Quote] = []
        self.obstacles: dict[str, Quote] = {}  # by their names in ending.py
        self.deadline: Quote | None = None  # where timeout(1) stepped in
        self.ended = False  # mpirun has exited
        self.exit_status: int | None = None
        self.warnings: list[Quote] = []
        self.networks: dict[tuple[Process, int, str], Quote] = {}  # by process, device and name
        self.details: dict[tuple[str, Process, str], Quote] = {}  # by pattern, process and value
        self.channels: dict[Channel, Quote] = {}
        self.communicators: dict[Communicator, Quote] = {}
        self.cliques: dict[int, Quote] = {}  # by size
        self.gpu_errors: dict[tuple[Process, int | None], Quote] = {}
        self.gap: Quote | None = None
        self.overflowed = False
        self.last: Quote | None = None

    @property
    def in_table(self) -> bool:
        return bool(self.columns or self.rows or self.out_of_bounds or self.average)

    @property
    def began(self) -> bool:
        """Whether the benchmark itself has printed anything."""
        spoke = self.preamble or self.ranks or self.networks or self.channels or self.warnings
        return bool(spoke or self.in_table or any("Test " in said.text for said in self.failures))

    @property
    def finished(self) -> bool:
        return bool(self.out_of_bounds and self.average)

    @property
    def ranks_are_whole(self) -> bool:
        """A cut can take either end of the rank list."""
        closed = self.in_table or any(item.ranks == len(self.ranks) for item in self.communicators)
        larger = any(item.ranks > len(self.ranks) for item in self.communicators)
        return bool(self.ranks) and closed and not larger and max(self.ranks) == len(self.ranks) - 1


def led_by(cause: Finding | None, findings: list[Finding]) -> list[Finding]:
    """The cause first, without the findings that merely follow from it."""
    if cause is None:
        return findings
    return [cause, *(finding for finding in findings if not finding.lacking)]


def overall(findings: list[Finding]) -> str:
    """Evidence of a fault outranks missing evidence, and a pass needs something that passed."""
    verdicts = {finding.verdict for finding in findings}
    return next((verdict for verdict in (FAIL, INCONCLUSIVE, PASS) if verdict in verdicts), INCONCLUSIVE)
