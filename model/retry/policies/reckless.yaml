format: 1
about: Takes every failure for a passing one, tries eight times whatever the budget, and reads no headers.
attempts: 8
backoff_ms: 500
multiplier: 2
cap_ms: 8000
retry_on: [3xx, 4xx, 5xx, timeout, reset]
retry_after: ignore
