package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/internal/audit"
	"github.com/fencesim/fencesim/internal/console"
	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
)

const maxMappingMiB = 1

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit LOG...",
		Short: "Judge a history recorded from a real system, or guard a live one",
		Long: `Judge a log of opens, labels, seals and reads, one JSON object a line. Several files are one history,
and their lines may be in any order. A LOG may be compressed, and the LOG - is standard input.

Lines of other events are skipped. One that names an attempt and a generation but is no call prevents
a pass, until --map turns it into a call or --ignore says that it does not matter.`,
		Example: `  fencesim audit host-a.jsonl host-b.jsonl --skew 50ms
  fencesim audit app.log app.log.*.gz --ignore heartbeat,level=debug
  fencesim audit container-json.log --map .log
  tail -F fence.log | fencesim audit --follow -`,
		Args: cobra.MinimumNArgs(1),
	}
	var auditor audit.Auditor
	var mapFile string
	var assignments []string
	flags := cmd.Flags()
	flags.StringVar(&auditor.Map, "map", "", "a jq `PROGRAM` that turns each line into the audit's format")
	flags.StringVar(&mapFile, "map-file", "", "read that program from a `FILE`")
	cmd.MarkFlagsMutuallyExclusive("map", "map-file")
	flags.StringSliceVar(&auditor.Ignore, "ignore", nil, "`EVENTS` that do not matter, each an op, KEY=VALUE or a line of text, with * for any part")
	flags.BoolVar(&auditor.Follow, "follow", false, "read a live stream, and exit 1 at the first violation that later lines cannot undo")
	flags.DurationVar(&auditor.MaxDelay, "max-delay", time.Minute, "with --follow, how late a line may come; a later one makes the result inconclusive")
	flags.DurationVar(&auditor.Skew, "skew", 0, "the most by which the clocks of two hosts differ")
	flags.IntVar(&auditor.Show, "show", 10, "show this `number` of bad generations and one for each broken property, or 0 for all")
	flags.StringArrayVar(&assignments, "set", nil, "state a term of the contract or design.tombstone-ttl, as `KEY=VALUE` such as contract.accept=closes")
	console.ChoiceFlag(cmd, &auditor.TimeUnit, "time-unit", "the unit of times that are numbers", audit.TimeUnits...)
	limits, output := console.LimitFlags(cmd), console.OutputFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if auditor.Show < 0 {
			return errors.New("--show takes a count, or 0 for all")
		}
		if mapFile != "" {
			program, err := readMapping(mapFile)
			if err != nil {
				return err
			}
			auditor.Map = program
		}
		if err := applyTerms(&auditor.Options, assignments); err != nil {
			return err
		}
		ctx, cancel, maxMemory := limits.Apply(cmd.Context())
		defer cancel()
		auditor.MaxMemory = maxMemory
		if auditor.Follow {
			auditor.Warn = func(gap verdict.Gap) {
				fmt.Fprintln(os.Stderr, "fencesim: this stream can no longer pass:", reports.Printable(string(gap)))
			}
		}
		result, err := auditor.Audit(ctx, paths)
		if err != nil {
			return err
		}
		return output.Emit(reports.Report{Format: reports.Format, Results: []reports.Result{result}})
	}
	return cmd
}

// applyTerms takes the keys of a scenario that bear on a recorded history, and no others.
func applyTerms(options *audit.Options, assignments []string) error {
	var terms struct {
		Contract fence.Contract `json:"contract"`
		Design   struct {
			TombstoneTTL fence.TTL `json:"tombstone-ttl"`
		} `json:"design"`
	}
	terms.Contract = fence.Default().Contract
	for _, assignment := range assignments {
		if err := input.Set(assignment, &terms); err != nil {
			return &input.BadAssignment{Assignment: assignment, Cause: err}
		}
	}
	options.Contract = terms.Contract
	options.TombstoneTTL = terms.Design.TombstoneTTL.Duration()
	return nil
}

func readMapping(path string) (string, error) {
	data, err := input.ReadFile(path, maxMappingMiB)
	return string(input.UTF8(data)), err
}
