about: The lane can reach the seal writer, so a bug there seals a generation.
design: {writers: shared}
bounds: {generations: 1, retries: 0, answers: [yes, rogue]}
faults: {duplicates: 0, strays: 0, restarts: 0}
expect:
  violated: [only-planner-opens-and-seals]
