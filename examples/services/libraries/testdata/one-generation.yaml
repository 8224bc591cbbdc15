design: {advice: late-yes}
bounds: {attempts: 1, generations: 1, retries: 1, answers: [yes], overlap: 2}
faults: {duplicates: 0, drops: 0, strays: 0, restarts: {planner: 0, lane: 0, server: 0, log: 1}}
