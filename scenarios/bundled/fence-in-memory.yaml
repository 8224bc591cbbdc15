about: The set of sealed generations lives in memory, and a restart forgets it.
design: {fence: in-memory}
bounds: {generations: 1, retries: 0, answers: [yes, no, unknown]}
faults: {duplicates: 0, strays: 0, restarts: {planner: 0, lane: 0, server: 0, log: 1}}
expect:
  violated: [sealed-auth-count-unchanged, linearizable]
orders:
  - order: seal, yes
    expect: {labels: [reject], auths: 0}
  - order: seal, restart log, yes
    expect: {labels: [accept], auths: 1, violated: [sealed-auth-count-unchanged, linearizable]}
