"""The catalog and its image lock."""

from tools.schemas.words import (
    BOOLEAN,
    DIGEST,
    DNS_LABEL,
    NAME,
    OPEN,
    STRING,
    TEXT,
    VERSION,
    about,
    closed,
    integer,
    list_of,
    map_of,
    nullable,
    one_of,
    typed_by_hand,
)

NAMES = list_of(NAME)
VALUES = map_of({"type": ["string", "number", "boolean", "array"]})
FETCH = closed({"name": NAME, "how": NAME})
CRITERIA = ("service", "accelerator", "os", "intent", "platform")
OPERATOR = one_of(">=", ">", "<=", "<", "==", "!=")

CHECK = closed(
    {
        "name": DNS_LABEL,
        "shortName": DNS_LABEL | {"maxLength": 30},
        "engine": one_of("trainjob", "cre", "none"),
    },
    description=STRING,
    timeout=NAME,
    tolerance={"type": "number", "minimum": 0, "exclusiveMaximum": 1},
    metrics=about(
        "The first is required, and its constraint has the check's name. The others are CHECK.METRIC",
        list_of(closed({"name": NAME}, unit=STRING, operator=OPERATOR), minItems=1),
    ),
    fabrics=about("What --fabric can choose; the first is the default", NAMES),
    constraints=about("Other constraint names that belong to this check", NAMES),
    transport=about("What a runtime that names no transport must prove; `any` if absent", NAME),
    skipReason=STRING,
)
PARAMETER = closed(
    {
        "name": {"type": "string", "pattern": "^[A-Za-z][A-Za-z0-9]*$"},
        "type": one_of("string", "integer", "boolean", "list"),
    },
    description=STRING,
    default={},
    pattern=NAME,
    minimum=integer(),
    maximum=integer(),
    length=integer(1),
)
OPTIONS = map_of(nullable(TEXT))
MANIFEST = {"type": "object", "required": ["apiVersion", "kind", "metadata"]}
PIECE = closed(
    {"name": DNS_LABEL},
    description=STRING,
    use=about("Pieces to merge first, in order", NAMES),
    image=about("The workload image, which is {{image}} in templates", NAME),
    transport=about("What the log must prove", NAME),
    takesAllFabricDevices=BOOLEAN,
    podSecurity=one_of("privileged", "baseline", "restricted"),
    parameters=VALUES,
    runtime=about("Part of the TrainingRuntime's spec", OPEN),
    pods=about("Part of both pod templates", closed(metadata=OPEN, spec=OPEN)),
    launcher=closed(metadata=OPEN, spec=OPEN),
    worker=closed(metadata=OPEN, spec=OPEN),
    mpirun=closed(flags=OPTIONS, mca=OPTIONS, ssh=OPTIONS, env=OPTIONS),
    startup=about(
        "Shell steps that a worker runs before sshd, in the order of their names",
        list_of(closed({"name": NAME, "script": STRING}, when=NAME, fetches=nullable(FETCH))),
    ),
    wrapper=list_of(TEXT),
    objects=list_of(closed({"name": NAME, "manifest": MANIFEST})),
)
QUALIFICATION = closed(
    {"name": NAME, "check": NAME, "criteria": closed(**dict.fromkeys(CRITERIA, TEXT))},
    runtime=NAME,
    fabric=NAME,
    cre=closed(
        {"entry": NAME, "nodeCap": integer(2), "image": NAME},
        minGPUs=integer(),
        gpuMultiple=integer(1),
        transport=NAME,
        otherImages=NAMES,
    ),
    measuredOn=closed(instanceType=NAME, gpus=integer(1), fabricDevices=integer(1), nodes=integer(2)),
    nodeSelector=map_of(TEXT),
    needsNodeChoice=BOOLEAN,
    parameters=VALUES,
    knownProblem=STRING,
)
TRANSPORT = closed(
    {"name": DNS_LABEL},
    networks=about("NCCL network names that count", NAMES),
    details=list_of(closed({"what": NAME, "line": NAME, "accept": NAME}, networks=NAMES, devices=NAME)),
    nvlink=one_of("required", "allowed"),
    poolLabel=about("A run's nodes must agree on this label", NAME),
)
ENTRY_NAME = {"type": "string", "pattern": "^[a-z0-9-]+/[a-z0-9.-]+$"}
SECTIONS = {
    "checks": CHECK,
    "parameters": PARAMETER,
    "criteria": closed({"name": one_of(*CRITERIA), "values": NAMES}, aliases=map_of(NAME)),
    "detectors": closed({"name": NAME, "criterion": one_of(*CRITERIA)}, providerID=NAME, osImage=NAME),
    "accelerators": closed({"name": NAME, "gpus": integer(1)}, cpuArch=NAME, products=NAMES),
    "instanceTypes": closed(
        {"name": NAME, "service": NAME, "accelerator": NAME}, gpus=integer(1), devices=map_of(integer(1))
    ),
    "pieces": PIECE,
    "runtimes": PIECE,
    "qualifications": QUALIFICATION,
    "transports": TRANSPORT,
    "creEntries": closed({"name": ENTRY_NAME}, minGPUs=integer(), options=OPEN, fetches=list_of(FETCH)),
    "imageRewrites": closed({"name": NAME, "to": NAME}),
}
CATALOG = typed_by_hand(
    kind=one_of("Catalog"), formatVersion=VERSION, **{name: list_of(item) for name, item in SECTIONS.items()}
)
LOCK = typed_by_hand(
    kind=one_of("ImageLock"),
    formatVersion=VERSION,
    images=map_of(
        closed({"digest": DIGEST}, status=one_of("recorded", "resolved"), source=STRING, architectures=NAMES)
    ),
)
