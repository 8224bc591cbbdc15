# One label against one seal, with one jump and no fault: the least in which time can decide something.
design: {seal: after-open, advice: late-yes}
bounds: {attempts: 1, generations: 1, retries: 0, answers: [yes], overlap: 2, jumps: 1}
faults: {duplicates: 0, drops: 0, strays: 0, restarts: 0, background: 0}
