format: 1
about: Retries only what may pass, within the trace's budget, and waits when it is told to.
backoff_ms: 200
multiplier: 2
cap_ms: 1600
retry_on: [transient]
retry_after: obey
