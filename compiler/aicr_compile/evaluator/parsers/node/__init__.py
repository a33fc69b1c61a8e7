"""The readers behind the parsers of the single-node tools."""
