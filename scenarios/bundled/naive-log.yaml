about: A log that counts every yes and starts a fresh record on every open loses its seal to a redelivered open.
design: {seal: after-open, accept: every, repeat-open: reset}
bounds: {generations: 1, retries: 0, answers: [yes, no, unknown]}
faults: {duplicates: 1, strays: 0, restarts: 0}
expect:
  violated: [sealed-auth-count-unchanged, seal-is-terminal, at-most-one-auth, linearizable]
