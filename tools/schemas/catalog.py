"""The catalog and its image lock."""

from aicr_compile.evaluator.parsers.nccl.collectives import COLLECTIVES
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

INDEX = {"type": "object", "required": ["apiVersion", "kind", "metadata"]}
OBJECTS = list_of(
    closed({"name": NAME, "manifest": INDEX}, unless=about("A parameter that leaves it out", NAME))
)
POD_SECURITY = one_of("privileged", "baseline", "restricted")
METRIC = closed(
    {"name": NAME},
    unit=STRING,
    constraint=about("Its threshold's name in a recipe, which must then use its `operator`", NAME),
    operator=about("That of a threshold which states none; >= if absent", OPERATOR),
    pattern=about("For the regex parser: one group, which holds the number", NAME),
    path=about("For the json parser: a path such as jobs[*].read.bw", NAME),
)

PRECONDITIONS = about(
    "What the nodes must have, for the bundle's README", list_of(closed({"name": NAME, "text": NAME}))
)

JOB_RUNTIME = closed(
    {"name": DNS_LABEL, "pod": OPEN},
    component=about("It is for recipes that have this component", NAME),
    objects=OBJECTS,
    preconditions=PRECONDITIONS,
    parameters=VALUES,
)
CHECK = closed(
    {"name": DNS_LABEL, "shortName": DNS_LABEL | {"maxLength": 30}},
    workload=about("What runs it: mpi, job or certification", NAME),
    engine=about("The older spelling of `workload`", NAME),
    parser=about(
        "What reads its output: nccl-tests, cre, dcgm, nvbandwidth, nvidia-smi, aiperf, regex or json", NAME
    ),
    scope=about("The nodes of one run: node, pair, group or fleet", NAME),
    collective=about("For nccl-tests; all_reduce if absent", one_of(*COLLECTIVES)),
    runsLike=about("Checks whose qualifications count for this one too, in order", NAMES),
    pod=about("A job's pod spec", OPEN),
    objects=about("More objects for a job's namespace", OBJECTS),
    runtimes=about("In place of `pod`: the first that fits the recipe", list_of(JOB_RUNTIME, minItems=1)),
    parameters=about("Defaults for this check", VALUES),
    inputs=about("Constraints that are no thresholds, each with the parameter that it sets", map_of(NAME)),
    takesAllGpus=about("Its pods take gpusPerNode between them", BOOLEAN),
    fetches=about("What a job downloads", list_of(closed({"name": NAME, "how": NAME}, unless=NAME))),
    skipWithoutThreshold=about("Where it would otherwise be an error", BOOLEAN),
    podSecurity=POD_SECURITY,
    gate=about("Whether a job's image can run the gate, which needs sh, timeout and python3", BOOLEAN),
    announce=about(
        "A job's log names its run and lists its GPUs. That needs sh, sed and a `command`", BOOLEAN
    ),
    withinNode=about("What must carry a collective on one node", one_of("peer", "network")),
    use=about("Pieces to merge onto the runtime of an mpi check", NAMES),
    preconditions=PRECONDITIONS,
    expectedMetrics=about("Those that are a warning where they have no threshold", NAMES),
    description=STRING,
    timeout=NAME,
    timeoutBy=about(
        "In its place, by a parameter's value", closed({"parameter": NAME, "values": map_of(NAME)})
    ),
    tolerance={"type": "number", "minimum": 0, "exclusiveMaximum": 1},
    metrics=about(
        "The first is required, and its constraint has the check's name. The others are CHECK.METRIC",
        list_of(METRIC, minItems=1),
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
    formula=about("In place of `default`: a template of other parameters", {}),
    refused=about("Values that are known, each with why it cannot be used", map_of(NAME)),
    warnUnless=closed({"pattern": NAME, "message": NAME}),
    secret=about("An error does not repeat a value that does not fit", BOOLEAN),
    pattern=NAME,
    minimum=integer(),
    maximum=integer(),
    length=integer(1),
)
OPTIONS = map_of(nullable(TEXT))
PIECE = closed(
    {"name": DNS_LABEL},
    description=STRING,
    use=about("Pieces to merge first, in order", NAMES),
    image=about("The workload image, which is {{image}} in templates", NAME),
    transport=about("What the log must prove", NAME),
    takesAllFabricDevices=BOOLEAN,
    gangQueue=about("For a gang scheduler's piece: the default of --gang-queue", NAME),
    gangQueueLabel=about("The same, for --gang-queue-label", NAME),
    fabricResources=about(
        "Globs. If the nodes lack `fabricResource` and offer just one of these, it is taken", NAMES
    ),
    preconditions=PRECONDITIONS,
    podSecurity=POD_SECURITY,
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
    objects=OBJECTS,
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
    otherNetworks=about("Names that are known not to count. Any unknown name is inconclusive", NAMES),
    optional=about("A log that shows no transport may still pass", BOOLEAN),
    details=list_of(closed({"what": NAME, "line": NAME, "accept": NAME}, networks=NAMES, devices=NAME)),
    nvlink=one_of("required", "allowed"),
    poolLabel=about("A run's nodes must agree on this label", NAME),
)
STAGE = closed(
    name=DNS_LABEL,
    check=NAME,
    fromRecipe=about("In place of `check`: the recipe's checks of this kind", one_of("nccl", "single-node")),
    campaign=about("In place of `check`: all the stages of another campaign", NAME),
    scope=one_of("node", "pair", "group", "fleet"),
    pairs=about("Within the narrowest group, or between two; inside if absent", one_of("inside", "across")),
    rounds=about("Partners for each node; 1 if absent", integer(1)),
    maxNodes=about("A larger group or fleet runs in even parts", integer(3)),
)
ENTRY_NAME = {"type": "string", "pattern": "^[a-z0-9-]+/[a-z0-9.-]+$"}
SECTIONS = {
    "checks": CHECK,
    "parameters": PARAMETER,
    "criteria": closed(
        {"name": one_of(*CRITERIA), "values": NAMES},
        aliases=map_of(NAME),
        suggestions=about("For a value that is refused, the one that was likely meant", map_of(NAME)),
    ),
    "detectors": closed({"name": NAME, "criterion": one_of(*CRITERIA)}, providerID=NAME, osImage=NAME),
    "accelerators": closed(
        {"name": NAME, "gpus": integer(1)}, cpuArch=NAME, products=NAMES, parameters=VALUES
    ),
    "floors": closed(
        {"name": NAME, "check": NAME, "accelerator": NAME, "values": map_of(TEXT), "source": NAME},
        measuredOn=closed(gpus=integer(1), service=NAME),
    ),
    "instanceTypes": closed(
        {"name": NAME, "service": NAME, "accelerator": NAME},
        gpus=integer(1),
        devices=map_of(integer(1)),
        sameAs=about("The type whose floors hold for it too", NAME),
    ),
    "campaigns": closed({"name": DNS_LABEL, "stages": list_of(STAGE, minItems=1)}, description=STRING),
    "topologies": closed(
        {"name": NAME, "labels": about("The widest first", list_of(NAME, minItems=1))},
        unknownValues=about("Values that a platform writes where it does not know", NAMES),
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
