about: The gate takes unknown for a soft yes.
design: {unknown: accept}
bounds: {generations: 1, retries: 0, answers: [yes, no, unknown]}
faults: {duplicates: 0, strays: 0, restarts: 0}
expect:
  violated: [only-matching-yes-authorizes, linearizable]
