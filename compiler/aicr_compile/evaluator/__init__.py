"""Bundle and evidence in, verdicts out, offline."""
