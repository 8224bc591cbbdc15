about: Every yes adds an auth, so a duplicate authorizes twice.
design: {accept: every}
bounds: {generations: 1, retries: 0, answers: [yes, no, unknown]}
faults: {duplicates: 1, strays: 0, restarts: 0}
expect:
  violated: [at-most-one-auth, linearizable]
