# promela.py generations=2 retries=1 duplicates=1 restart.lane=1 restart.server=1 restart.log=1
design: {advice: late-yes}
bounds: {attempts: 1, generations: 2, retries: 1, answers: [yes, no, unknown]}
faults: {duplicates: 1, drops: 0, strays: 0, restarts: {planner: 0, lane: 1, server: 1, log: 1}}
