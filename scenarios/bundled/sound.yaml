about: The sound design holds through a duplicate, a stray label and a restart of every node.
expect:
  violated: []
