"""The parts of the cre parser."""
