about: The gate ignores the hash, so a yes about another error authorizes this one.
design: {stamp: ignored}
bounds: {generations: 1, retries: 0, answers: [yes, misstamped]}
faults: {duplicates: 0, strays: 0, restarts: 0}
expect:
  violated: [only-matching-yes-authorizes, linearizable]
