about: A label that comes after the seal changes nothing, whatever it says.
bounds: {generations: 1, retries: 0, answers: [yes, no, unknown]}
faults: {duplicates: 0, strays: 0, restarts: 0}
expect:
  violated: []
orders:
  - order: seal, yes
    expect: {labels: [reject], auths: 0}
  - order: seal, no
    expect: {labels: [reject], auths: 0}
  - order: seal, unknown
    expect: {labels: [reject], auths: 0}
