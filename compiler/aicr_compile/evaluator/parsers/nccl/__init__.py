"""The parts of the nccl-tests parser."""
