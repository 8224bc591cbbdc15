# promela.py generations=1 retries=2 duplicates=1 restart.lane=1 restart.server=1 restart.log=1 restart.planner=1
design: {advice: late-yes}
bounds: {attempts: 1, generations: 1, retries: 2, answers: [yes, no, unknown]}
faults: {duplicates: 1, drops: 0, strays: 0, restarts: {planner: 1, lane: 1, server: 1, log: 1}}
