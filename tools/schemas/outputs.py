"""What the tool writes: bundle.json, evidence and reports."""

from tools.schemas.catalog import OPERATOR, TRANSPORT
from tools.schemas.words import (
    BOOLEAN,
    DIGEST,
    DNS_LABEL,
    NAME,
    NODE_NAME,
    NUMBER,
    OPEN,
    STRING,
    VERSION,
    closed,
    extensible,
    integer,
    list_of,
    map_of,
    nullable,
    one_of,
)

STRINGS = list_of(STRING)
KIND = one_of("TrainJob", "Certification")
VERDICT = one_of("pass", "fail", "inconclusive", "skipped")
STATUS = one_of("healthy", "faulty", "suspect", "untested")
THRESHOLD = closed(
    {
        "metric": NAME,
        "operator": OPERATOR,
        "value": NUMBER,
        "unit": STRING,
        "tolerance": NUMBER,
        "effective": NUMBER,
    }
)
RUN = closed(
    {
        "name": NAME,
        "check": NAME,
        "kind": KIND,
        "runtime": STRING,
        "namespace": DNS_LABEL | {"pattern": "^aicr-[-a-z0-9]+-[0-9a-f]{8}$"},
        "jobName": DNS_LABEL,
        "wave": integer(1),
        "nodes": list_of(NODE_NAME),
        "nodeCount": integer(2),
        "nodeSelector": map_of(STRING),
        "gpusPerNode": integer(1),
        "image": STRING,
        "transport": nullable(NAME),
        "maxBytes": nullable(integer(1)),
        "thresholds": list_of(THRESHOLD, minItems=1),
        "timeoutSeconds": integer(1),
        "deadlineSeconds": integer(1),
        "gate": BOOLEAN,
        "workloadDigest": DIGEST,
        "objectsDigest": DIGEST,
        "files": list_of(NAME, minItems=2),
    }
)
CONSTRAINT = extensible({"name": STRING, "value": STRING}, severity=STRING, remediation=STRING)
BUNDLE = closed(
    {
        "formatVersion": VERSION,
        "digest": DIGEST,
        "format": one_of("kustomize", "helm", "argocd", "flux"),
        "runId": STRING,
        "criteria": map_of(STRING),
        "constraints": list_of(CONSTRAINT),
        "runs": list_of(RUN, minItems=1),
        "skipped": list_of(closed({"check": NAME, "reason": NAME})),
        "excludedNodes": list_of(closed({"name": NODE_NAME, "reason": NAME, "checks": STRINGS})),
        "images": STRINGS,
        "unpinned": list_of(closed({"what": NAME, "why": NAME})),
        "allowUnpinned": BOOLEAN,
        "runtimeImage": nullable(STRING),
        "transports": map_of(TRANSPORT),
        "warnings": STRINGS,
        "trainer": closed({"declared": BOOLEAN}, file=NAME, objectsDigest=DIGEST),
        "hami": map_of(closed({"cards": STRINGS, "cordoned": STRINGS}, honoursCordon=BOOLEAN)),
        "sweep": nullable(
            closed(
                {"rounds": integer(1), "retest": integer(), "checks": STRINGS, "nodes": list_of(NODE_NAME)}
            )
        ),
    }
)

CONDITIONS = list_of(extensible({"type": STRING, "status": STRING}, reason=STRING, message=STRING))
CONTAINER = extensible(
    {"name": STRING},
    image=STRING,
    imageID=STRING,
    exitCode=nullable({"type": "integer"}),
    reason=STRING,
    message=STRING,
)
POD = extensible(
    {"name": STRING, "role": STRING, "node": STRING},
    hostname=STRING,
    phase=STRING,
    reason=STRING,
    message=STRING,
    disruption=STRING,
    endedFirst=one_of("deleted", "exited"),
    containers=list_of(CONTAINER),
    gpus=list_of(closed({"index": integer(), "uuid": STRING, "busId": STRING})),
)
NODE_FACTS = extensible(
    osImage=STRING, kernelVersion=STRING, trouble=STRING, labels=map_of(STRING), annotations=map_of(STRING)
)
OBJECTS = list_of(OPEN)
EVIDENCE = extensible(
    {"formatVersion": VERSION, "run": STRING, "namespace": STRING, "workloadDigest": STRING},
    check=STRING,
    bundleDigest=STRING,
    collectedBy=one_of("run", "collect"),
    startedAt=STRING,
    finishedAt=STRING,
    outcome=one_of("complete", "failed", "timeout", "stuck", "interrupted", "error", "running"),
    detail=STRING,
    gate=BOOLEAN,
    conditions=CONDITIONS,
    events=list_of(map_of({"type": ["string", "integer"]})),
    pods=list_of(POD),
    cluster=extensible(serverVersion=STRING, nodes=map_of(NODE_FACTS)),
    cre=extensible(
        {"certification": OPEN},
        workflows=OBJECTS,
        jobs=OBJECTS,
        measurements=OBJECTS,
        failedNodes=list_of(extensible({"name": STRING}, reason=STRING, message=STRING)),
    ),
)

QUOTES = list_of(closed({"line": integer(1), "text": STRING}))
FINDING = closed(
    {
        "verdict": one_of("pass", "fail", "inconclusive", "note"),
        "message": STRING,
        "next": STRING,
        "lines": QUOTES,
    }
)
REPORTED_RUN = extensible(
    {
        "name": STRING,
        "check": STRING,
        "verdict": VERDICT,
        "metrics": {"type": "object", "required": ["busbw"], "additionalProperties": nullable(NUMBER)},
        "reasons": STRINGS,
        "findings": list_of(FINDING),
        "nodes": list_of(STRING),
        "thresholds": list_of(THRESHOLD),
    },
    namespace=STRING,
    workloadDigest=STRING,
    evidence=one_of("full", "log-only", "none"),
    transport=nullable(STRING),
    images=STRINGS,
    ncclVersion=nullable(STRING),
    ranks=list_of(
        closed({"rank": integer(), "host": STRING, "device": integer(), "busId": STRING, "gpu": STRING})
    ),
    curve=list_of(closed({"bytes": integer(), "busbw": NUMBER})),
    startedAt=STRING,
    finishedAt=STRING,
    faultyGpus=list_of(closed({"node": STRING, "uuid": STRING})),
    failedNodes=list_of(extensible({"name": STRING})),
    outlier=BOOLEAN,
    misplaced=BOOLEAN,
    previous=BOOLEAN,
)
REPORT = extensible(
    {"formatVersion": VERSION, "verdict": VERDICT, "summary": STRING, "runs": list_of(REPORTED_RUN)},
    bundleDigest=DIGEST,
    criteria=map_of(STRING),
    simulated=BOOLEAN,
    strict=BOOLEAN,
    retest=integer(),
    notes=STRINGS,
    constraints=list_of(
        closed(
            {
                "name": STRING,
                "expected": STRING,
                "status": one_of("pass", "fail", "warning", "not-checked"),
                "detail": STRING,
            }
        )
    ),
    nodes=list_of(
        extensible({"name": NODE_NAME, "status": STATUS, "reason": STRING, "checks": map_of(STATUS)})
    ),
)
