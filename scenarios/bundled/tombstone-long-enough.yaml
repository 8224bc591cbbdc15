about: A 30s tombstone is enough if nothing is more than 10s late.
design: {tombstone-ttl: 30s}
bounds: {max-delay: 10s}
