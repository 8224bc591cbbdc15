#!/bin/sh
# Stands in for a call to a model, so that the probe can be tried without one. What it prints
# depends only on which model, request and attempt the probe asks for.
case "$PROBE_MODEL $((PROBE_RUN % 10)) $PROBE_ATTEMPT" in
"steady 3 1")
	echo "503 Service Unavailable" >&2
	exit 1
	;;
"steady 7 1") echo '{"answer": "Paris"}' ;;
"drifting "[123]" 1") echo '{"city": "Paris"}' ;;
"drifting "[123]" 2") echo '{"poem": "O Paris"}' ;;
"drifting "[123]" 3") echo '{"country": "France"}' ;;
*) echo '{"answer": "Paris", "confidence": 0.9}' ;;
esac
