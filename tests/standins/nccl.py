"""Simulated output of nccl-tests. The formats are real; the figures are whatever the caller says."""

NETWORKS = {
    "efa": "Libfabric",
    "tcpxo": "FasTrak",
    "ib": "IB",
    "roce": "IB",
    "nvls": "IB",
    "socket": "Socket",
    "p2p": "Socket",
    "shm": "Socket",
}
DETAILS = {
    "efa": "NET/OFI Selected provider is efa, fabric is efa-direct (found 32 nics)",
    "ib": "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]; OOB eth0:192.0.2.1<0>",
    "roce": "NET/IB : Using [0]mlx5_0:1/RoCE [1]mlx5_1:1/RoCE [RO]; OOB eth0:192.0.2.1<0>",
}
# By collective: its reduction, busbw over algbw for n ranks, and whether it checks in place.
COLLECTIVES = {
    "all_reduce": ("sum", lambda n: 2 * (n - 1) / n, True),
    "all_gather": ("none", lambda n: (n - 1) / n, True),
    "reduce_scatter": ("sum", lambda n: (n - 1) / n, True),
    "alltoall": ("none", lambda n: (n - 1) / n, False),
    "sendrecv": ("sum", lambda n: 1, False),
}
LARGEST = 16 << 30
DRIVER, VBIOS = "580.105.08", "96.00.00.00.01"
MARK = "\naicr-compile: run {}\n"
EXIT = "\naicr-compile: mpirun exit status {}\n"


def bus(device):
    """In the opposite order to the devices, so that a guess by index goes wrong."""
    return f"{0xF0 - 0x10 * device:02x}"


def bus_id(device):
    return f"00000000:{bus(device).upper()}:00.0"


def serial(node, device):
    return f"{node}.{device}"


def gpu_list(node, gpus=8, driver=DRIVER, mark=""):
    """What nvidia-smi answers to the query that our pods make as they start."""
    return "".join(
        f"{mark}{n}, GPU-{node}-{n}, {bus_id(n)}, {serial(node, n)}, {VBIOS}, {driver}\n" for n in range(gpus)
    )


def log(transport="efa", busbw=480.0, hosts=("w-0", "w-1"), gpus=8, cuda_fault=None, collective="all_reduce"):
    """`cuda_fault` is a host and a device. On one host, `transport` may also be `p2p` or `shm`."""
    ranks = [(host, device) for host in hosts for device in range(gpus)]
    total, nvlink, network = len(ranks), transport == "nvls", NETWORKS[transport]

    def says(rank, text, level="INFO"):
        return (
            f"{ranks[rank][0]}:{100 + rank}:{200 + rank} [{ranks[rank][1]}] "
            f"{'' if level == 'INFO' else 'init.cc:1 '}NCCL {level} {text}"
        )

    lines = [
        "# nccl-tests version 2.17.6 nccl-headers=22707 nccl-library=22707",
        f"# Collective test starting: {collective}_perf",
        f"# nThread 1 nGpus 1 minBytes 1024 maxBytes {LARGEST} step: 2(factor) warmup iters: 1 iters: 20 "
        "agg iters: 1 validation: 1 graph: 0",
        "# Using devices",
        *(
            f"#  Rank {n:2} Group  0 Pid {100 + n:6} on {host:>10} device {device:2} "
            f"[0000:{bus(device)}:00] Simulated GPU"
            for n, (host, device) in enumerate(ranks)
        ),
        says(0, "NCCL version 2.27.7+cuda12.9"),
    ]
    for rank in range(total):
        lines += [says(rank, DETAILS[transport])] if transport in DETAILS else []
        lines.append(says(rank, f"Using network {network}"))
    for rank in range(0, total, gpus):
        lines += [says(rank, f"MNNVL 1 cliqueId 1 cliqueSize {total} cliqueRank {rank}")] if nvlink else []
        lines.append(
            says(
                rank,
                f"comm 0x55 rank {rank} nRanks {total} nNodes {1 if nvlink else len(hosts)} localRanks "
                f"{gpus} localRank 0 MNNVL {int(nvlink)}",
            )
        )
    lines.append(
        "#       size         count      type   redop    root     time "
        "  algbw   busbw  #wrong     time   algbw   busbw  #wrong"
    )
    ways = {"nvls": "via P2P/MNNVL", "p2p": "via P2P/direct pointer", "shm": "via SHM/direct/direct"}
    via = ways.get(transport, f"[send] via NET/{network}/0/GDRDMA")
    for rank in range(gpus - 1, total, gpus) if len(hosts) > 1 else range(total):
        lines.append(
            says(
                rank,
                f"Channel 00/0 : {rank}[{rank % gpus}] -> {(rank + 1) % total}[{(rank + 1) % gpus}] {via}",
            )
        )
    if cuda_fault:
        lines += [
            says(ranks.index(cuda_fault), "Cuda failure 'uncorrectable ECC error encountered'", "WARN"),
            f"{cuda_fault[0]}: Test NCCL failure common.cu:401 'unhandled cuda error'",
        ]
        return "\n".join(lines) + "\n"
    redop, factor, checks_in_place = COLLECTIVES[collective]
    for size in (1 << power for power in range(10, 35)):
        rate = busbw * size / (size + (1 << 26)) * (1 + (1 << 26) / LARGEST)
        algbw = rate / factor(total)
        if collective not in ("all_reduce", "sendrecv"):
            size -= size % (16 * total)
        half = f"{size / max(algbw, 1e-9) / 1000:8.1f} {algbw:7.2f} {rate:7.2f}"
        in_place = 0 if checks_in_place else "N/A"
        lines.append(
            f"{size:12} {size // 4:13} {'float':>9} {redop:>7} {-1:7} {half} {0:7} {half} {in_place:>7}"
        )
    return (
        "\n".join([*lines, "# Out of bounds values : 0 OK", f"# Avg bus bandwidth    : {busbw / 3:.3f}", "#"])
        + "\n"
    )
