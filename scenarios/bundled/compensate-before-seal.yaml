about: The refund goes out before the seal is written, so a seal that is cut off and sent again refunds twice.
design: {compensation: before-seal}
bounds: {generations: 1, retries: 0, answers: [yes]}
faults: {duplicates: 0, strays: 0, restarts: {planner: 0, lane: 0, server: 0, log: 1}}
expect:
  violated: [at-most-one-compensation]
