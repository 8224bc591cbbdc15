about: After the seal and a duplicate yes, a restarted planner asks again and gains nothing.
bounds: {generations: 1, retries: 0, answers: [yes]}
faults: {duplicates: 1, strays: 0, restarts: {planner: 1, lane: 0, server: 0, log: 0}}
expect:
  violated: []
orders:
  - order: yes, seal, yes, restart planner, classify, yes
    expect: {labels: [accept, reject, reject], auths: 1}
  - order: seal, yes, restart planner, classify, yes
    expect: {labels: [reject, reject], auths: 0}
