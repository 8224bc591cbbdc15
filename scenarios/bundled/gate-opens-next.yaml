about: The gate opens the next generation on a late yes, which only the planner may do.
design: {stale-yes: open-next}
bounds: {generations: 2, retries: 0, answers: [yes, no, unknown]}
faults: {duplicates: 0, strays: 0, restarts: 0}
expect:
  violated: [only-planner-opens-and-seals]
