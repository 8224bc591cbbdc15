# A fencesim scenario. Every key is optional, and each value below is the default.
# Check it with: fencesim check THIS-FILE
format: 1
about: ""                 # one sentence for the reader of a report

design:                   # the defaults together are the sound design
  fence: at-append        # at-gate: checked on arrival only; in-memory: a restart forgets it; none
  stale-yes: drop         # a yes after the seal may instead: compensate; open-next
  accept: once            # every: a second yes adds a second auth
  repeat-open: ignore     # reset: an open wipes a record that exists
  early-seal: tombstone   # ignore: a seal that finds no record writes none
  token: checked          # not-on-labels, not-on-seals: these act on the latest generation
  stamp: checked          # ignored: a yes about another error authorizes
  unknown: reject         # accept: the answer unknown authorizes
  writes: synced          # buffered: a write is answered before it is on disk
  seal: own-clock         # after-open: not before the open is answered; after-label: wait for the lane
  advice: none            # late-yes: the planner hears of a late yes, and may try again
  writers: split          # shared: the lane can reach the seal writer

bounds:
  attempts: 1             # attempts that run side by side
  generations: 2          # tries of each attempt
  retries: 1              # times that classify may be sent again
  answers: [yes, no, unknown, misstamped, rogue]

faults:                   # budgets for one whole history
  duplicates: 1
  drops: 0                # of messages to or from the lane
  strays: 1               # yes labels that nobody asked for
  restarts: {planner: 1, lane: 1, server: 1, log: 1}   # or one number for all four
  background: 1           # only for a supplied gate that has a background job

expect:
  violated: []            # exactly these properties break

timing:                   # for simulate and compare; a check covers every timing
  seal: 2s                # any delay: 250ms; 1ms to 5ms; median 800ms p99 4s; mean 1m
  retry: 1500ms
  answer: median 800ms p99 5s tail 1% 10s   # 1% of the answers take 10s or far longer
  append: median 5ms p99 50ms
  flush: 200ms
  network: median 5ms p99 50ms
  links: {}               # in place of network, as in {lane-to-log: 20ms to 80ms}
  redelivery: 100ms to 3s # until a duplicate comes
  uptime: {planner: mean 10m, lane: mean 5m, server: mean 1m, log: mean 10m}   # or one for all four
  downtime: 500ms to 2s
  rates: {duplicates: 0.02, drops: 0.01, strays: 0.01}   # while the budgets under faults last
  answers: {yes: 50, no: 38, unknown: 10, misstamped: 1, rogue: 1}   # weights
