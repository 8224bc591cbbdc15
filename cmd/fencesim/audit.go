package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/internal/audit"
	"github.com/fencesim/fencesim/reports"
)

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit LOG...",
		Short: "Judge a history recorded from a real system, or guard a live one",
		Long: `Judge a log of opens, labels, seals and reads, one JSON object a line. Several files are one history,
and their lines may be in any order. The LOG - is standard input.`,
		Example: `  fencesim audit host-a.jsonl host-b.jsonl --skew 50ms
  tail -F fence.log | fencesim audit --follow -`,
		Args: cobra.MinimumNArgs(1),
	}
	var auditor audit.Auditor
	flags := cmd.Flags()
	flags.BoolVar(&auditor.Follow, "follow", false, "read a live stream, and exit 1 at the first violation that later lines cannot undo")
	flags.DurationVar(&auditor.MaxDelay, "max-delay", time.Minute, "with --follow, how late a line may come; a later one makes the result inconclusive")
	flags.DurationVar(&auditor.Skew, "skew", 0, "the most by which the clocks of two hosts differ")
	flags.IntVar(&auditor.Show, "show", 10, "show this `number` of bad generations, or 0 for all")
	choiceFlag(cmd, &auditor.TimeUnit, "time-unit", "the unit of times that are numbers", audit.TimeUnits...)
	limits, output := limitFlags(cmd), outputFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if auditor.Show < 0 {
			return errors.New("--show takes a count, or 0 for all")
		}
		ctx, cancel, maxMemory := limits.apply(cmd.Context())
		defer cancel()
		if auditor.MaxMemory = maxMemory; auditor.Follow {
			auditor.Warn = func(doubt string) {
				fmt.Fprintln(os.Stderr, "fencesim: this stream can no longer pass:", reports.Printable(doubt))
			}
		}
		result, err := auditor.Audit(ctx, paths)
		if err != nil {
			return err
		}
		return output.emit(reports.Report{Format: reports.Format, Results: []reports.Result{result}})
	}
	return cmd
}
