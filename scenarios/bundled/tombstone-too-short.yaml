about: A 15s tombstone outlasts any one message, but not a late reply and then the seal that a restarted planner sends again.
design: {tombstone-ttl: 15s}
bounds: {generations: 1, retries: 0, answers: [yes], max-delay: 10s}
faults: {duplicates: 0, strays: 0, restarts: {planner: 1, lane: 0, server: 0, log: 0}}
expect:
  violated: [sealed-auth-count-unchanged, at-most-one-compensation, linearizable]
orders:
  - order: seal, expire, seal
    expect: {violated: [at-most-one-compensation]}
