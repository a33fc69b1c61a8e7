"""The line that our pods print for each GPU as they start. The gate ships this file."""

import re

GPU_MARK = "aicr-gpu:"
# The index, UUID and bus id; then, but in logs of release 110e90f, the serial, VBIOS and driver.
GPU_LINE = re.compile(
    r"^aicr-gpu: *(\d{1,4}), *(GPU-[\w-]{1,80}), *([0-9A-Fa-f:.]{1,20})"
    r"(?:, *(?:([\w.-]{1,80})|[^,\n]*), *(?:([\w.-]{1,80})|[^,\n]*), *(?:([\w.-]{1,80})|[^,\n]*))?[ \r]*$",
    re.MULTILINE,
)
