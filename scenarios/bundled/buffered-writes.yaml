about: The log answers a seal before it is on disk, and a restart takes it back.
design: {writes: buffered}
bounds: {generations: 1, retries: 0, answers: [yes]}
faults: {duplicates: 0, strays: 0, restarts: {planner: 0, lane: 0, server: 0, log: 1}}
expect:
  violated: [sealed-auth-count-unchanged, seal-is-terminal, linearizable]
orders:
  - order: seal, flush, restart log
    expect: {auths: 0}
  - order: seal, restart log
    expect: {violated: [seal-is-terminal]}
