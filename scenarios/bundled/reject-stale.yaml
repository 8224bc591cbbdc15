about: The log rejects a label that comes after the seal, at the price of a useful late yes.
bounds: {generations: 1, retries: 0, answers: [yes, no, unknown]}
faults: {duplicates: 1, strays: 0, restarts: {planner: 0, lane: 0, server: 1, log: 0}}
expect:
  violated: []
