about: A label acts on the latest generation, so a late yes for one try authorizes the next.
design: {token: not-on-labels}
bounds: {generations: 2, retries: 1, answers: [yes, no, unknown]}
faults: {duplicates: 0, strays: 0, restarts: 0}
expect:
  violated: [only-matching-yes-authorizes, linearizable]
orders:
  - order: yes, seal, open g2, yes
    expect: {labels: [accept, accept], auths: 2, violated: [only-matching-yes-authorizes, linearizable]}
