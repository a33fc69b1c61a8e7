"""What the applier has to tell once every run has ended."""

from dataclasses import dataclass, field

from aicr_compile.core.markup import count

_MOST_MISHAPS = 20


@dataclass
class Outcome:
    """What became of a bundle's runs."""

    saved: int = 0
    cut_short: bool = False  # Some run is left for `run --resume`.
    problems: list[str] = field(default_factory=list)
    mishaps: set[str] = field(default_factory=set)  # those that only say why a run came to no result
    unfinished: list[str] = field(default_factory=list)

    @property
    def needs_a_look(self) -> bool:
        """Whether a problem is more than a run with no result: GPUs may be held."""
        return not self.mishaps.issuperset(self.problems)

    def problems_to_say(self) -> list[str]:
        """The first few mishaps, since a report lists those runs; and every other problem."""
        mishaps = [problem for problem in self.problems if problem in self.mishaps]
        if (more := len(mishaps) - _MOST_MISHAPS) > 0:
            rest = f"and {count(more, 'more run')} with no result, which the report names"
            mishaps = [*mishaps[:_MOST_MISHAPS], rest]
        return mishaps + [problem for problem in self.problems if problem not in self.mishaps]
