"""Image references and the lock that pins them."""
