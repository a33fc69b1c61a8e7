"""The cases of golden/: each runtime, each CRE check, and each GPU with floors for one node."""

from pathlib import Path

from tests.support.inputs import NETWORKS, PAIR, criteria

_RECIPES = Path(__file__).with_name("recipes")
NODE_CHECKS = ("gpu-health", "dcgm-diag", "nccl-node-bw", "gpu-copy-bw", "nccl-loopback-bw")
INFERENCE = ["--intent", "inference", "--platform", "dynamo"]
DYNAMO = ["--service", "eks", "--accelerator", "h100", "--os", "ubuntu", *INFERENCE]
CASES = {
    "h100-eks": criteria("eks", "h100", "--os", "ubuntu", "--platform", "kubeflow"),
    "h100-aks": criteria("aks", "h100"),
    "h100-gke": criteria("gke", "h100", "--os", "cos", *NETWORKS),
    "gb200-eks": criteria("eks", "gb200"),
    "gb300-eks-roce": criteria("eks", "gb300", "--fabric", "roce"),
    "gb200-oke": criteria("oke", "gb200"),
    "gb200-gke": criteria("gke", "gb200", "--os", "cos"),
    "gb300-generic": criteria("generic", "gb300", "--os", "ubuntu"),
    "b200-any": ["--recipe", _RECIPES / "b200-any.yaml", "--node-selector", "pool=gpu"],
    "h200-generic-ib": ["--recipe", _RECIPES / "h200-generic.yaml", "--fabric", "ib", *PAIR],
    "h200-generic-roce": ["--recipe", _RECIPES / "h200-generic.yaml", "--fabric", "roce", *PAIR],
    **{
        f"{gpu}-node": ["--accelerator", gpu, "--only", ",".join(NODE_CHECKS[:count]), "--node", "gpu-00"]
        for gpu, count in (("a100", 5), ("h100", 4), ("h200", 4), ("gb200", 3))
    },
    "h100-eks-dynamo": DYNAMO,
    "h100-vllm": ["--recipe", _RECIPES / "h100-vllm.yaml", "--node", "gpu-00"],
    "h100-eks-cre": [
        "--recipe",
        _RECIPES / "cre.yaml",
        *PAIR,
        "--image-pull-secret",
        "pull",
        "--toleration",
        "dedicated=gpu:NoSchedule",
    ],
}
