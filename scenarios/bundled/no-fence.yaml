about: The log takes any yes, so a late one reopens a generation that was already compensated.
design: {fence: none}
bounds: {generations: 1, retries: 0, answers: [yes, no, unknown]}
faults: {duplicates: 1, strays: 0, restarts: {planner: 0, lane: 0, server: 1, log: 0}}
expect:
  violated: [sealed-auth-count-unchanged, seal-is-terminal, at-most-one-compensation, only-planner-opens-and-seals, linearizable]
