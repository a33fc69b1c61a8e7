"""A plan in, Kubernetes objects out. A module for each workload; interface.py says what one offers."""
