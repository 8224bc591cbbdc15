format: 1
about: Jittered backoff, with a new key for each attempt.
attempts: 4
backoff_ms: 100
multiplier: 2
cap_ms: 2000
jitter: equal
seed: 7
retry_on: [5xx, 429, timeout, reset]
stop_on: [501]
retry_after: obey
key: fresh
