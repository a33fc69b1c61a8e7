"""Reads an nccl-tests log and judges it.

Gated bundles ship these files as they are, to run in the launcher pod. So they import only the
standard library and each other, and stay valid on Python 3.10.
"""
