"""aicr's documents, and the node list that kubectl prints."""

from tools.schemas.words import (
    BOOLEAN,
    OPEN,
    STRING,
    TEXT,
    about,
    extensible,
    integer,
    list_of,
    map_of,
    nullable,
    one_of,
)
from tools.schemas.words import typed_by_hand as fields

API_VERSION = one_of(
    "eidos.nvidia.com/v1alpha1",
    "aicr.nvidia.com/v1alpha1",
    "aicr.run/v1alpha2",
    "aicr.run/v1alpha3",
    "aicr.run/v1beta1",
    "aicr.run/v1beta2",
    "aicr.run/v1",
)
TEXTS = list_of(TEXT)
CRITERIA = about(
    "Applies when each field here is `any` or equals the query's",
    fields(service=TEXT, accelerator=TEXT, os=TEXT, intent=TEXT, platform=TEXT, nodes=integer()),
)
CONSTRAINTS = list_of(
    fields(
        {"name": TEXT, "value": about('An expression, such as ">= 1.32" or ">= 300 GB/s"', TEXT)},
        severity=one_of("error", "warning", ""),
        remediation=TEXT,
        unit=TEXT,
    )
)
COMPONENTS = list_of(
    fields(
        {"name": TEXT},
        **dict.fromkeys(("namespace", "chart", "type", "source", "version", "tag", "path"), TEXT),
        **dict.fromkeys(("valuesFile", "healthCheckAsserts"), TEXT),
        **dict.fromkeys(("patches", "dependencyRefs", "manifestFiles", "preManifestFiles"), TEXTS),
        overrides=OPEN,
        cleanup=BOOLEAN,
        healthCheckSkip=BOOLEAN,
        expectedResources=list_of(fields(kind=TEXT, name=TEXT, namespace=TEXT)),
    )
)
PHASE = fields(
    checks=about("Added to the inherited checks; [] clears them", TEXTS),
    constraints=about("Merged by name; [] clears them", CONSTRAINTS),
    timeout=about("A Go duration, such as 30m", TEXT),
    infrastructure=TEXT,
    nodeSelection=fields(selector=map_of(TEXT), maxNodes=integer(), excludeNodes=TEXTS),
)
VALIDATION = fields(**dict.fromkeys(("readiness", "deployment", "performance", "conformance"), PHASE))
PROFILE_VALUE = fields(
    advertiser=TEXT,
    constraints=CONSTRAINTS,
    readinessConstraints=CONSTRAINTS,
    componentRefs=list_of(fields({"name": TEXT}, optional=BOOLEAN, overrides=OPEN)),
)
PROFILE = fields({"name": TEXT, "values": map_of(nullable(PROFILE_VALUE))}, description=TEXT, default=TEXT)
METADATA = extensible({"name": TEXT})

OVERLAY = fields(
    {"metadata": METADATA},
    kind=one_of("RecipeMetadata"),
    apiVersion=API_VERSION,
    spec=fields(
        base=about("The overlay that this one builds on; `base` if absent", TEXT),
        criteria=CRITERIA,
        mixins=TEXTS,
        constraints=CONSTRAINTS,
        componentRefs=COMPONENTS,
        validation=VALIDATION,
        profile=PROFILE,
    ),
)
MIXIN = fields(
    {"kind": one_of("RecipeMixin"), "metadata": METADATA},
    apiVersion=API_VERSION,
    spec=fields(constraints=CONSTRAINTS, componentRefs=COMPONENTS),
)
RECIPE = fields(
    {"kind": one_of("RecipeResult", "Recipe")},
    apiVersion=API_VERSION,
    metadata=OPEN,
    criteria=CRITERIA,
    constraints=CONSTRAINTS,
    componentRefs=COMPONENTS,
    deploymentOrder=TEXTS,
    validation=VALIDATION,
    configuration=OPEN,
)
REGISTRY = extensible(
    components=nullable(list_of(extensible({"name": TEXT}, mixinSafeOverridePaths=nullable(TEXTS))))
)

READINGS = {"data": nullable(OPEN), "context": nullable(OPEN)}
SUBTYPE = extensible({"subtype": TEXT}, **READINGS, items=nullable(list_of(extensible(**READINGS))))
SNAPSHOT = extensible(
    {"measurements": list_of(extensible({"type": STRING}, subtypes=nullable(list_of(SUBTYPE))))},
    kind=one_of("Snapshot"),
)

STRINGS = nullable(map_of(STRING))
QUANTITIES = nullable(map_of({"type": ["string", "number"]}))
TAINT = extensible({"key": STRING, "effect": STRING}, value=nullable(STRING))
NODE = extensible(
    {"metadata": extensible({"name": STRING}, labels=STRINGS, annotations=STRINGS)},
    spec=nullable(
        extensible(unschedulable=nullable(BOOLEAN), providerID=STRING, taints=nullable(list_of(TAINT)))
    ),
    status=nullable(
        extensible(
            capacity=QUANTITIES,
            allocatable=QUANTITIES,
            conditions=nullable(
                list_of(extensible({"type": STRING, "status": {"type": ["string", "boolean"]}}))
            ),
            nodeInfo=nullable(extensible(osImage=STRING, architecture=STRING)),
        )
    ),
)
INVENTORY = extensible(
    {"items": list_of(NODE)},
    gpuNetworks=list_of(STRING),
    hamiVersion=STRING,
    cluster=extensible(id=STRING, server=STRING),
    formatVersion=integer(1),
)
