"""Simulated output of nvidia-smi, dcgmi and nvbandwidth. The formats are real; the figures are made up."""

import json

from tests.standins import nccl

DCGM_LEVELS = (
    ["software"],
    ["memory", "pcie"],
    ["diagnostic", "memory_bandwidth", "targeted_stress", "targeted_power", "nvbandwidth"],
    ["memtest", "pulse_test"],
)
_REASONS = ("hw_slowdown", "hw_thermal_slowdown", "hw_power_brake_slowdown", "sw_thermal_slowdown")


def _xml(tag, content):
    inner = "\n" + "".join(_xml(*pair) for pair in content.items()) if isinstance(content, dict) else content
    return f"<{tag}>{inner}</{tag}>\n"


def query(node, gpus=8, broken=None, driver=nccl.DRIVER, clocks=0):
    """`nvidia-smi -q -x`. `clocks` pads each GPU with so many entries, as a real one has."""
    parts = []
    for n in range(gpus):
        fields = {
            "product_name": "Simulated GPU",
            "serial": nccl.serial(node, n),
            "uuid": f"GPU-{node}-{n}",
            "vbios_version": nccl.VBIOS,
            "gpu_recovery_action": "None",
            "pci": {"pci_gpu_link_info": {"link_widths": {"current_link_width": "16x"}}},
            "clocks_event_reasons": {f"clocks_event_reason_{name}": "Not Active" for name in _REASONS},
            "ecc_mode": {"current_ecc": "Enabled"},
            "ecc_errors": {"volatile": {"dram_uncorrectable": 2 * (n == broken)}},
            "remapped_rows": {"remapped_row_pending": "No", "remapped_row_failure": "No"},
            "supported_clocks": _xml("supported_graphics_clock", "1980 MHz") * clocks,
        }
        parts.append(_xml("gpu", fields).replace("<gpu>", f'<gpu id="{nccl.bus_id(n)}">'))
    head = '<?xml version="1.0" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v13.dtd">\n'
    return head + _xml("nvidia_smi_log", "\n" + _xml("driver_version", driver) + "".join(parts))


def nvlinks(node, gpus=8):
    links = "".join(f"\t Link {link}: 26.562 GB/s\n" for link in range(18))
    return "".join(f"GPU {n}: Simulated GPU (UUID: GPU-{node}-{n})\n{links}" for n in range(gpus))


def dcgm(node, gpus=8, broken=None, level=2):
    def result(test, n):
        error = {
            "error_category": 10,
            "error_id": 58,
            "error_severity": 2,
            "warning": "A simulated mismatch.",
        }
        fails = {"status": "Fail", "warnings": [error]} if (test, n) == ("memory", broken) else {}
        return {"entity_group": "GPU", "entity_id": n, "status": "Pass"} | fails

    def category(name, tests):
        results = [{"name": test, "results": [result(test, n) for n in range(gpus)]} for test in tests]
        return {"category": name, "tests": results}

    hardware = [test for added in DCGM_LEVELS[1:level] for test in added]
    entities = [{"entity_id": n, "serial_num": nccl.serial(node, n)} for n in range(gpus)]
    document = {
        "DCGM Diagnostic": {
            "test_categories": [category("Deployment", ["software"]), category("Hardware", hardware)]
        },
        "entity_groups": [{"entity_group": "GPU", "entities": entities}],
        "metadata": {"Driver Version Detected": nccl.DRIVER, "version": "4.4.2"},
    }
    return json.dumps(document, indent=1) + "\n"


def nvbandwidth(tests, gpus=8, broken=None):
    """CUDA counts the GPUs in the opposite order to nvidia-smi."""
    order = list(reversed(range(gpus)))

    def matrix(test):
        if test.startswith("device_to_device"):
            return [["N/A" if a == b else "160" if broken in (a, b) else "370" for b in order] for a in order]
        return [["55" for _ in order]]

    devices = [f"{place}: Simulated GPU (00000000:{nccl.bus(n)}:00): (host)" for place, n in enumerate(order)]
    cases = [{"name": test, "status": "Passed", "bandwidth_matrix": matrix(test)} for test in tests]
    return json.dumps({"nvbandwidth": {"GPU Device list": devices, "testcases": cases}}, indent=1) + "\n"
