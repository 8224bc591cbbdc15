about: A redelivered open resets the record, seal and all.
design: {repeat-open: reset}
bounds: {generations: 1, retries: 0, answers: [yes, no, unknown]}
faults: {duplicates: 1, strays: 0, restarts: 0}
expect:
  violated: [sealed-auth-count-unchanged, seal-is-terminal, linearizable]
