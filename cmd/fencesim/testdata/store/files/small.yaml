bounds: {generations: 1, retries: 0, answers: [yes]}
faults: {duplicates: 0, strays: 0, restarts: {planner: 0, lane: 0, server: 0, log: 1}}
