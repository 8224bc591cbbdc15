about: The sound design holds for any number of attempts, generations, retries and faults.
bounds:
  attempts: any
  generations: any
  retries: any
faults:
  duplicates: any
  drops: any
  strays: any
  restarts: any
expect:
  violated: []
