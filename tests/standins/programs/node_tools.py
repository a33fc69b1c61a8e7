"""Stands in for nvidia-smi, dcgmi and nvbandwidth, with just the arguments that our pods give them."""

import sys
from pathlib import Path

from tests.standins import nccl, node_tools
from tests.standins.programs.hardware import this_node

node, status = this_node(), 0
match [Path(sys.argv[1]).name, *sys.argv[2:]]:
    case [
        "nvidia-smi",
        "--query-gpu=index,uuid,pci.bus_id,serial,vbios_version,driver_version",
        "--format=csv,noheader",
    ]:
        output = nccl.gpu_list(node.name, node.gpus)
    case ["nvidia-smi", "-q", "-x"]:
        output = node_tools.query(node.name, node.gpus, node.broken_gpu)
    case ["nvidia-smi", "nvlink", "-s"]:
        output = node_tools.nvlinks(node.name, node.gpus)
    case ["dcgmi", "diag", "-r", level, "-j"]:
        Path("nvvs.log").touch()  # It needs a folder to write to.
        output = node_tools.dcgm(node.name, node.gpus, node.broken_gpu, int(level))
        status = 205 if '"Fail"' in output else 0
    case ["nvbandwidth", "-j", "-t", *tests]:
        output = node_tools.nvbandwidth(tests, node.gpus, node.broken_gpu)
    case unknown:
        sys.exit(f"the simulated program does not know {unknown}")
print(output, end="")
sys.exit(status)
