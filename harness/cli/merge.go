package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/console"
	"github.com/fencesim/fencesim/reports"
)

func (p Program) merge() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge RESULT...",
		Short: "Join the results of --shard runs into the result of the whole job",
		Long: `Join the JSON results of all the shards of one check, simulate or compare. The result and the exit
code are those of the same command without --shard. A RESULT is a file, or the shards' --out folder.`,
		Args: cobra.MinimumNArgs(1),
	}
	output := console.OutputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		report, err := harness.Merge(cmd.Context(), p.Protocol, sources)
		if err != nil {
			return err
		}
		return output.Emit(report)
	}
	return cmd
}

// sharding is the flag --shard.
type sharding struct {
	cmd   *cobra.Command
	shard harness.Shard
}

func shardFlag(cmd *cobra.Command) *sharding {
	s := &sharding{cmd: cmd}
	cmd.Flags().Func("shard", "do only part `I/N` of the work, for merge to join (I from 1)", s.shard.Set)
	return s
}

func (s *sharding) get() harness.Shard {
	s.shard.Build = s.cmd.Root().Version
	return s.shard
}

// emit gives no result for a shard that a signal stopped, so it cannot replace that of an earlier run.
func (s *sharding) emit(output *console.Output, report reports.Report) error {
	if report.Shard != nil && s.cmd.Context().Err() != nil {
		fmt.Fprintf(os.Stderr, "%s: shard %d/%d was interrupted and has no result; run it again\n", s.cmd.Root().Name(), s.shard.Index, s.shard.Count)
		return console.ExitInconclusive
	}
	return output.Emit(report)
}
