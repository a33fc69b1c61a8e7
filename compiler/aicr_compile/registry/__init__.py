"""Talks to OCI registries, for `lock` and `push`."""
