"""The real CRDs where ../shared has them, and schemaless ones where it does not."""

import warnings

import yaml

from tests.support.places import SHARED

_KINDS = {
    "trainer.kubeflow.org/v1alpha1": ("TrainJob", "TrainingRuntime", "ClusterTrainingRuntime"),
    "jobset.x-k8s.io/v1alpha2": ("JobSet",),
    "resource.nvidia.com/v1beta1": ("ComputeDomain",),
    "nvcre.nvidia.com/v1alpha1": (
        "Certification",
        "Workflow",
        "Job",
        "BandwidthMeasurement",
        "GoodputMeasurement",
    ),
}


class MinimalCrds(UserWarning):
    pass


def minimal_crd(api_version, kind, cluster_scoped=False):
    group, version = api_version.split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.{group}"},
        "spec": {
            "group": group,
            "scope": "Cluster" if cluster_scoped else "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [
                {
                    "name": version,
                    "served": True,
                    "storage": True,
                    "schema": schema,
                    "subresources": {"status": {}},
                }
            ],
        },
    }


def _falls_back():
    if not SHARED.is_dir():
        warnings.warn(
            "../shared is absent, so minimal CRDs with no schema stand in for the real ones",
            MinimalCrds,
            stacklevel=1,
        )
    return not SHARED.is_dir()


def dynamo_crd():
    if _falls_back():
        return minimal_crd("nvidia.com/v1beta1", "DynamoGraphDeployment")
    (path,) = (SHARED / "reference/crds/dynamo").glob("*.yaml")
    return yaml.load(path.read_text(), yaml.CSafeLoader)


def crds(trainer="v2.2.0"):
    if _falls_back():
        return [
            minimal_crd(version, kind, kind.startswith("Cluster"))
            for version, kinds in _KINDS.items()
            for kind in kinds
        ]
    folders = (SHARED / "reference/crds" / name for name in (f"trainer-{trainer}", "jobset", "dra", "cre"))
    return [
        yaml.load(path.read_text(), yaml.CSafeLoader)
        for folder in folders
        for path in sorted(folder.glob("*.yaml"))
    ]
