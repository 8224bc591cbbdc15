package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness/prober"
	"github.com/fencesim/fencesim/internal/console"
	"github.com/fencesim/fencesim/internal/probetext"
	"github.com/fencesim/fencesim/reports"
)

func probeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "probe",
		Short: "Record what a validate-and-retry loop really does, and reduce it to five numbers",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(probeRunCommand(), probeSummarizeCommand())
	return cmd
}

func probeRunCommand() *cobra.Command {
	var loop prober.Loop
	var request, generate, validate, schema string
	var quiet bool
	cmd := &cobra.Command{
		Use:   "run --model ID --generate COMMAND (--validate COMMAND | --schema FILE)",
		Short: "Run a loop, and write one JSON row for each attempt",
		Long: `Run a validate-and-retry loop, and write one JSON row to standard output as each attempt ends.

The commands run in the shell with PROBE_MODEL, PROBE_RUN, PROBE_ATTEMPT and PROBE_FEEDBACK (why the
attempt before did not succeed) in their environment. A generator that fails or hangs is a recorded
attempt. The commands really run, so point any side effect at a dry-run sink first.`,
		Example: `  fencesim probe run --model model-a --runs 40 --generate ./ask.sh --schema answer.schema.json > a.jsonl
  fencesim probe run --model model-b --request 'cat prompt.txt' --generate ./ask.sh --validate 'jq -e .answer' > b.jsonl`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case loop.Runs < 1 || loop.MaxAttempts < 1 || loop.Workers < 1 || loop.Timeout <= 0:
				return errors.New("--runs, --max-attempts, --workers and --timeout must be above 0")
			case generate == "":
				return errors.New("give the command that makes an output with --generate")
			case validate == "" && schema == "":
				return errors.New("say what a valid output is with --validate COMMAND or --schema FILE")
			}
			loop.Generate = prober.GenerateCommand(generate)
			if request != "" {
				loop.Request = prober.GenerateCommand(request)
			}
			var validators []prober.Validator
			if schema != "" {
				matches, err := prober.Schema(schema)
				if err != nil {
					return err
				}
				validators = append(validators, matches)
			}
			if validate != "" {
				validators = append(validators, prober.ValidateCommand(validate))
			}
			loop.Validate = prober.AllOf(validators...)

			progress := probetext.Progress{To: os.Stderr, Live: console.IsTerminal(os.Stderr) && !console.IsTerminal(os.Stdout)}
			if !quiet {
				loop.Progress = progress.Show
			}
			err := loop.Run(cmd.Context(), os.Stdout)
			progress.End()
			return unlessProbeInterrupted(cmd, err, "interrupted; every attempt that ended has its row")
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&loop.Model, "model", "", "the model's `ID`, written into every row")
	flags.StringVar(&generate, "generate", "", "a `COMMAND` that prints one output")
	flags.StringVar(&validate, "validate", "", "a `COMMAND` that reads the output, and exits with 0 to accept it")
	flags.StringVar(&schema, "schema", "", "a JSON Schema `FILE` that the output must match")
	flags.StringVar(&request, "request", "", "a `COMMAND` that prints the request, which is hashed and piped to the generator")
	flags.IntVar(&loop.Runs, "runs", prober.DefaultRuns, "requests to make")
	flags.IntVar(&loop.MaxAttempts, "max-attempts", prober.DefaultMaxAttempts, "attempts before a request gives up")
	flags.DurationVar(&loop.Timeout, "timeout", prober.DefaultTimeout, "how long each command may take")
	flags.IntVar(&loop.Workers, "workers", 1, "requests at a time")
	flags.BoolVarP(&quiet, "quiet", "q", false, "show no progress")
	_ = cmd.MarkFlagRequired("model")
	return cmd
}

func probeSummarizeCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "summarize FILE...",
		Short: "Reduce files of rows to five numbers each, compare them, and say what to do",
		Long: `Reduce each file of rows to five numbers, with confidence intervals, a reading and an action.

Several files are compared, unless their request counts differ, a request is unfinished, or a model
id is missing or mixed. "-" is standard input. The exit code is 0 whatever the reading.`,
		Example: "  fencesim probe summarize a.jsonl b.jsonl",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New(`name the files of rows to summarize, or "-" for standard input`)
			}
			report, err := prober.SummarizeFiles(cmd.Context(), paths...)
			switch {
			case err != nil:
				return unlessProbeInterrupted(cmd, err, "interrupted")
			case format == "json":
				return reports.JSON(os.Stdout, report)
			}
			return probetext.Report(os.Stdout, report, console.Style())
		},
	}
	console.ChoiceFlag(cmd, &format, "format", "how to print the result", "text", "json")
	return cmd
}

func unlessProbeInterrupted(cmd *cobra.Command, err error, message string) error {
	if err == nil || cmd.Context().Err() == nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "fencesim:", message)
	return console.ExitInconclusive
}
