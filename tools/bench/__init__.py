"""`make bench`: whole processes, side by side. docs/performance.md gives the method."""
