about: A seal that overtakes its open leaves no marker, so the generation opens after it.
design: {early-seal: ignore}
bounds: {generations: 1, retries: 0, answers: [yes, no, unknown]}
faults: {duplicates: 0, strays: 0, restarts: 0}
expect:
  violated: [seal-is-terminal]
