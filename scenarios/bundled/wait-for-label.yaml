about: The planner waits for the lane before it seals, so one lost answer stalls the attempt for ever.
design: {seal: after-label}
bounds: {generations: 1, retries: 0, answers: [yes, no, unknown]}
faults: {duplicates: 1, strays: 0, restarts: {planner: 0, lane: 0, server: 1, log: 0}}
expect:
  violated: [every-generation-seals]
orders:
  - order: seal, yes
    expect: {impossible: true}
