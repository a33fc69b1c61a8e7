"""What every part needs: diagnostics, YAML, schemas and small value types."""
