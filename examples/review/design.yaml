# yaml-language-server: $schema=../../docs/scenario.schema.json
about: Our retry gate, with the questions that its review asked.
design: {seal: after-open, advice: late-yes}
orders:
  - name: a late yes
    order: seal, yes
    expect: {labels: [reject], auths: 0}
  - name: a seal between the check and the append
    order: yes, seal, append
    expect: {labels: [reject], auths: 0}
  - name: a restarted planner asks again
    order: yes, seal, yes, restart planner, classify, yes
    expect: {labels: [accept, reject, reject], auths: 1}
