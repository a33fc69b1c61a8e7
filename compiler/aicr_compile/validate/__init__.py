"""Checks on rendered objects."""
