about: A seal acts on the latest generation, so a duplicate seal of one try closes the next.
design: {token: not-on-seals}
bounds: {generations: 2, retries: 0, answers: [yes, no, unknown]}
faults: {duplicates: 1, strays: 0, restarts: 0}
expect:
  violated: [only-planner-opens-and-seals, linearizable]
