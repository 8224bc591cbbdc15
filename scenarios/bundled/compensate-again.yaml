about: The log compensates once more for each late yes, which can undo a valid retry.
design: {stale-yes: compensate}
bounds: {generations: 1, retries: 0, answers: [yes, no, unknown]}
faults: {duplicates: 1, strays: 0, restarts: {planner: 0, lane: 0, server: 1, log: 0}}
expect:
  violated: [at-most-one-compensation]
