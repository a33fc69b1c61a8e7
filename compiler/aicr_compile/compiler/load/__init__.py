"""Reads files into the values that the compiler takes."""
