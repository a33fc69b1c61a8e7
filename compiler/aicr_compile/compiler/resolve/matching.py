"""Which overlays apply to a query, and in what order."""

from collections.abc import Mapping

from aicr_compile.compiler.options import CRITERIA
from aicr_compile.compiler.resolve.store import ROOT, Store
from aicr_compile.core.errors import Problems, nearest, suggest
from aicr_compile.core.located import Located

ANY = "any"
ADD_A_PLATFORM = "docs/adding-a-platform.md to add yours"
Query = dict[str, Located]


class Matcher:
    """Holds the criteria that each overlay states."""

    def __init__(self, store: Store, known: Mapping[str, Located]) -> None:
        """`known` is the catalog's `criteria` section."""
        self.store = store
        self.known = known
        self.stated = {
            name: {key: value.text for key, value in self.concrete(criteria.map()).items()}
            for name, overlay in store.overlays.items()
            if (criteria := overlay.get("spec", "criteria"))
        }

    def concrete(self, criteria: Mapping[str, Located]) -> Query:
        """Trimmed, in lower case, with aliases resolved and wildcards dropped."""
        found = {}
        for key in CRITERIA:
            if (located := criteria.get(key)) and located.value is not None:
                text = located.text.strip().lower()
                text = (self.known[key].string("aliases", text) if key in self.known else "") or text
                if text not in ("", ANY):
                    found[key] = located.holding(text)
        return found

    def check_values(self, query: Query, problems: Problems) -> None:
        """Reports each value that neither the catalog nor an overlay knows."""
        for key, located in query.items():
            values = {stated[key] for stated in self.stated.values() if key in stated}
            values.update(self.known[key].data("values") if key in self.known else ())
            if located.text not in values:
                meant = self.known[key].string("suggestions", located.text) if key in self.known else ""
                hint = suggest(meant or located.text, values)
                problems.error(located.at, f"unknown {key} {located.text!r}", hint)

    def warn_of_near_misses(self, query: Query, problems: Problems) -> None:
        """An overlay may declare any value, so a typo there would just keep it from applying."""
        for name, stated in self.stated.items():
            for key in stated.keys() & query.keys() & self.known.keys():
                value = stated[key]
                asked = query[key].text
                if (
                    value != asked
                    and value not in self.known[key].data("values")
                    and nearest(value, [asked], 0.8)
                ):
                    at = self.store.overlays[name].nearest(("spec", "criteria", key)).at
                    problems.warn(
                        at,
                        f"the overlay {name!r} is for {key} {value!r}, so it does not apply",
                        f"did you mean {asked!r}?",
                    )

    def applied(self, query: Query, last: str | None = None) -> list[str]:
        """Names in merge order. `last` is an overlay that must be merged after the other leaves."""
        asked = {key: located.text for key, located in query.items()}
        matches = {name for name, stated in self.stated.items() if stated.items() <= asked.items()}
        ancestors: set[str] = set()
        for name in matches:
            while (
                name != ROOT
                and (name := self.store.overlays[name].string("spec", "base") or ROOT) not in ancestors
            ):
                ancestors.add(name)
        leaves = matches - ancestors | ({last} if last else set())
        order = sorted(leaves, key=lambda name: (name == last, len(self.stated[name]), name))
        return list(dict.fromkeys([ROOT, *(name for leaf in order for name in self.store.chain(leaf))]))

    def uncovered(self, query: Query, applied: list[str]) -> list[str]:
        """The criteria of the query that none of these overlays states."""
        covered = {pair for name in applied for pair in self.stated.get(name, {}).items()}
        return [key for key, located in query.items() if (key, located.text) not in covered]

    def check_coverage(self, query: Query, applied: list[str], detected: Query, problems: Problems) -> None:
        """A criterion that changed nothing would give a recipe for something else than was asked."""
        asked = {key: located.text for key, located in query.items()}
        fuller = [stated for stated in self.stated.values() if asked.items() <= stated.items()]
        seen = {key: located.text for key, located in detected.items() if key not in asked}
        unfit = self._unfit_os(asked | seen, seen)
        # No hint may contradict what the inventory shows.
        fuller = [
            stated for stated in fuller if all(stated.get(key, value) == value for key, value in seen.items())
        ]
        fewest = min(map(len, fuller), default=0)
        additions = {
            " ".join(f"--{key} {value}" for key, value in stated.items() if key not in asked)
            for stated in fuller
            if len(stated) == fewest
        } - {""}
        hint = (
            "add " + ", or ".join(sorted(additions)[:4])
            if additions
            else f"{unfit}see `aicr-compile list`, or {ADD_A_PLATFORM}"
        )
        uncovered = self.uncovered(query, applied)
        for key in uncovered[:1] if additions else uncovered:  # One missing flag is one mistake.
            beside = ", ".join(f"{other} {value}" for other, value in asked.items() if other != key)
            message = f"no overlay covers {key} {asked[key]!r}" + (f" with {beside}" if beside else "")
            problems.error(query[key].at, message + (" alone" if additions else ""), hint)
        carried = any(asked.items() <= self.stated.get(name, {}).items() for name in applied)
        if not uncovered and not carried and any(stated.keys() - asked.keys() == {"os"} for stated in fuller):
            problems.error(
                next(iter(query.values())).at, "this combination has an overlay only for a stated os", hint
            )

    def _unfit_os(self, criteria: Mapping[str, str], seen: Mapping[str, str]) -> str:
        """That the service has overlays, but only for other operating systems."""
        service = criteria.get("service")
        systems = {
            stated.get("os")
            for stated in self.stated.values()
            if service and stated.get("service") == service
        }
        if not systems or None in systems or criteria.get("os") in systems:
            return ""
        found = f", and these nodes run {seen['os']}" if "os" in seen else ""
        return f"{service} is covered only with the os {' or '.join(sorted(filter(None, systems)))}{found}; "
