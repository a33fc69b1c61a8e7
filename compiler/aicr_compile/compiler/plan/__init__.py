"""Which checks run, on which nodes, in which wave."""
