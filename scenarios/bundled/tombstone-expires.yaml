about: A sealed record is forgotten after 30s, and with no limit on delay an open can come later than that.
design: {tombstone-ttl: 30s}
bounds: {generations: 1, retries: 0, answers: [yes]}
faults: {duplicates: 0, strays: 0, restarts: 0}
expect:
  violated: [seal-is-terminal]
orders:
  - order: seal, expire, open
    expect: {violated: [seal-is-terminal]}
