bounds: {generations: 1, answers: [yes, no]}
faults: {strays: 0, restarts: {planner: 0, lane: 0, server: 0, log: 1}}
