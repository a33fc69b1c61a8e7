"""What DCGM's error ids mean, in plain words, and what to do about each. Its own texts change."""

from typing import NamedTuple

from aicr_compile.evaluator.parsers.gpus import REPLACE, RESEAT, RESET

_COOLING = "Check the node's cooling and power, and run it again."
_INTERNAL_CATEGORY = 16
_BY_SEVERITY = {1: _COOLING, 2: REPLACE, 6: RESET}


class Meaning(NamedTuple):
    """Of one error."""

    words: str
    advice: str
    is_setup: bool = False  # It says nothing of the hardware.


_MEANINGS = {
    (4, 57, 103): Meaning("has uncorrectable ECC errors", REPLACE),
    (52, 58): Meaning("has bad memory", REPLACE),
    (118,): Meaning("has too many SRAM errors", REPLACE),
    (80,): Meaning("could not remap a bad row of memory", REPLACE),
    (84, 85): Meaning("has a row of memory that awaits remapping", RESET),
    (9,): Meaning("has a corrupt InfoROM", RESET),
    (101,): Meaning("raised an Xid error", RESET),
    (120,): Meaning("has fallen off the bus", RESEAT),
    (71,): Meaning("has NVLink errors", RESEAT),
    (14, 99): Meaning("has an NVLink that is down", RESEAT),
    (86, 87, 113, 114, 115, 116): Meaning("broke a copy to or from a peer", RESEAT),
    (30,): Meaning("has too little bandwidth", RESEAT),
    (45, 46): Meaning("has a PCIe link that is too slow or too narrow", RESEAT),
    (50, 62, 63, 110): Meaning("stays under its target of work or power", _COOLING),
    (42, 43): Meaning("is too hot, or throttled", _COOLING),
    (29,): Meaning("has persistence mode off", "Turn persistence mode on, and run it again.", True),
    (55,): Meaning("has ECC off", "Turn ECC on, reboot, and run it again.", True),
    (25,): Meaning("is in use by a graphics process", "Stop that process, and run it again.", True),
    (112,): Meaning("lacks Fabric Manager", "Start Fabric Manager, and run it again.", True),
    (18, 20, 21, 22, 28, 96): Meaning(
        "is not set up for the test", "Mend the set-up, and run it again.", True
    ),
}
_BY_ID = {number: meaning for numbers, meaning in _MEANINGS.items() for number in numbers}


def meaning_of(error_id: object, category: object, severity: object) -> Meaning:
    """An unknown error is a fault of the hardware, unless DCGM calls it its own."""
    if category == _INTERNAL_CATEGORY:
        return Meaning("could not be tested", "Run it again, or try another release of DCGM.", True)
    if isinstance(error_id, int) and error_id in _BY_ID:
        return _BY_ID[error_id]
    return Meaning("has a fault", _BY_SEVERITY.get(severity, RESET) if isinstance(severity, int) else RESET)
