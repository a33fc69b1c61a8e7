"""The bundle and evidence formats: all that the compiler, applier and evaluator share."""
