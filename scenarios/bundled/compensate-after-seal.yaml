about: The refund goes out after the seal is written, so a restart between the two loses it for good.
design: {compensation: after-seal}
bounds: {generations: 1, retries: 0, answers: [yes]}
faults: {duplicates: 0, strays: 0, restarts: {planner: 0, lane: 0, server: 0, log: 1}}
expect:
  violated: [every-seal-compensated]
