about: After the seal and a duplicate yes, a restarted planner asks again and gains nothing.
bounds: {generations: 1, retries: 0, answers: [yes]}
faults: {duplicates: 1, strays: 0, restarts: {planner: 1, lane: 0, server: 0, log: 0}}
expect:
  violated: []
