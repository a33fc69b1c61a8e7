"""Rendered runs in, the files of a bundle out."""
