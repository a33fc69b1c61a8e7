"""Stands in for the one query that a worker makes of nvidia-smi."""

import sys

from tests.standins import nccl
from tests.standins.programs.hardware import this_node

if sys.argv[2:] != ["--query-gpu=index,uuid,pci.bus_id", "--format=csv,noheader"]:
    sys.exit(f"the simulated nvidia-smi does not know {sys.argv[2:]}")
node = this_node()
print(nccl.gpu_list(node.name, node.gpus), end="")
