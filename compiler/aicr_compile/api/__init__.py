"""The public Python API: reads files, and hands them to the compiler or the evaluator."""
