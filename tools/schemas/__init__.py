"""The source of schemas/. `make schemas` writes it out."""
