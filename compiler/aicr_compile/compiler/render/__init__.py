"""A plan in, Kubernetes objects out."""
