about: A yes that is appended before the seal is counted by it.
bounds: {generations: 1, retries: 0, answers: [yes]}
faults: {duplicates: 0, strays: 0, restarts: 0}
expect:
  violated: []
orders:
  - order: yes, seal
    expect: {labels: [accept], auths: 1}
  - order: yes, seal, append
    expect: {labels: [reject], auths: 0}
