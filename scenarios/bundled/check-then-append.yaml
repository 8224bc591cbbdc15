about: The gate checks the fence when a label arrives but not when it appends, so a seal slips in between.
design: {fence: at-gate}
bounds: {generations: 1, retries: 0, answers: [yes, no, unknown]}
faults: {duplicates: 0, strays: 0, restarts: 0}
expect:
  violated: [sealed-auth-count-unchanged, linearizable]
orders:
  - order: seal, yes
    expect: {labels: [reject], auths: 0}
  - order: yes, seal, append
    expect: {labels: [accept], auths: 1, violated: [sealed-auth-count-unchanged, linearizable]}
