#!/bin/sh
# One folder for each night, in the working folder. Nodes whose GPUs are in use are left out.
night=${NIGHT:-$(date -u +%F)}
last=$(ls -d ./*/report.json 2>/dev/null | grep -v "^./$night/" | tail -n 1)

# The shell must pass a stop on, so that the runs are torn down.
aicr-compile accept --config "$(dirname "$0")/aicr.yaml" --run-id "$night" --dir "$night" &
accept=$!
trap 'kill $accept; wait $accept; exit 4' TERM
wait $accept
verdict=$?

worse=0
[ -z "$last" ] || aicr-compile diff "$last" "$night/report.json" || worse=$?
[ $verdict = 0 ] || exit $verdict
exit $worse
