about: A yes is accepted before the seal, and its duplicate is dropped after it.
bounds: {generations: 1, retries: 0, answers: [yes]}
faults: {duplicates: 1, strays: 0, restarts: 0}
expect:
  violated: []
orders:
  - order: yes, seal, yes
    expect: {labels: [accept, reject], auths: 1}
  - order: yes, yes, seal
    expect: {labels: [accept, duplicate], auths: 1}
