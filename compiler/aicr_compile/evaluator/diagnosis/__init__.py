"""From the verdicts of runs to causes, and to a status for each node and group. See docs/fleets.md."""
