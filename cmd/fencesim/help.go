package main

import (
	"cmp"

	"github.com/spf13/cobra"
)

// fenceHelp is what the commands that every protocol has should say of the fence.
var fenceHelp = map[string]struct{ use, long, example string }{
	"check": {
		long: `Cover every history within a scenario's bounds, and print the shortest order of events that breaks
each property. A SCENARIO is a file, a folder of .yaml and .yml files, or a name from "fencesim list".
With none, the bundled scenarios are checked or, with --gate, a series from small to large that is
made for gates.`,
		example: `  fencesim check check-then-append
  fencesim check sound --set design.writes=buffered
  fencesim check --gate "python3 gate.py"
  fencesim check designs/ --format json --out results`,
	},
	"replay": {
		example: `  fencesim replay results/no-fence.linearizable.trace.json
  fencesim replay results/no-fence.linearizable.trace.json --set design.fence=at-gate
  fencesim replay --set design.early-seal=ignore --steps "seal-timer(g1); deliver seal(g1)"`,
	},
	"run": {
		use: "run SCENARIO...",
		long: `Play one order of events, and judge that one history. Name only the events that matter; the rest
is filled in with the fewest faults and then the fewest steps. The log sees no other label or seal.

  yes, no, unknown, misstamped   that answer arrives at the log as a label ("label" is a yes)
  append                         a label named earlier is appended here, and not at once
  open, seal                     the planner's message arrives at the log
  classify                       the planner's request arrives at the lane
  stray, rogue                   a yes that nobody asked for, or the lane's own seal, arrives at the log
  expire                         the log forgets a sealed record, under design.tombstone-ttl
  flush, background              the log writes to disk, or a supplied gate runs its background job
  action NAME                    a further request of a supplied gate arrives
  wait 30s                       a supplied gate's clock jumps by that much
  restart NODE                   planner, lane, server or log

An event is about generation 1 unless it says otherwise: "yes g2", "seal a2.g1".
Without --order, the orders that the scenario lists are played, but for those that it calls impossible.`,
		example: `  fencesim run sound --order "seal, yes, restart planner, yes"
  fencesim run check-then-append --order "yes, seal, append"
  fencesim run duplicate-yes-after-seal --set design.fence=none`,
	},
	"simulate": {
		long: `Draw random histories on a virtual clock and judge each one. Half are true to the scenario's timing,
and give the estimates. The other half hunt for rare orders. A clean run proves nothing: "check" does.
With no SCENARIO, the default one is simulated.`,
		example: `  fencesim simulate no-fence
  fencesim simulate check-then-append --set timing.seal=500ms --runs 1e7
  fencesim simulate sound --set bounds.attempts=10000 --set faults.duplicates=5000
  fencesim simulate no-fence --runs 1000 --histories | fencesim audit -`,
	},
	"explore": {
		use: "explore SCENARIO|TRACE",
		example: `  fencesim explore check-then-append
  fencesim explore sound --set design.writes=buffered
  fencesim explore sound --gate 'python3 gate.py'
  fencesim explore results/no-fence.linearizable.trace.json --port 8080`,
	},
	"compare": {
		long: `Check and simulate each scenario, on the same seeds, and print one table. --vary crosses any keys.
With no SCENARIO it varies the default one or, with nothing to vary, compares the four usual answers
to a late label.`,
		example: `  fencesim compare
  fencesim compare no-fence --vary timing.seal=1s,2s,10s
  fencesim compare --vary design.fence --vary design.accept=once,every`,
	},
	"merge": {
		example: `  fencesim simulate sound --runs 1e9 --shard 1/2 --out shards
  fencesim simulate sound --runs 1e9 --shard 2/2 --out shards
  fencesim merge shards`,
	},
}

func addFenceHelp(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		help := fenceHelp[cmd.Name()]
		cmd.Use = cmp.Or(help.use, cmd.Use)
		cmd.Long = cmp.Or(help.long, cmd.Long)
		cmd.Example = help.example
	}
}
