package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/internal/console"
	"github.com/fencesim/fencesim/internal/retry/incident"
	"github.com/fencesim/fencesim/internal/retry/partner"
	"github.com/fencesim/fencesim/internal/retry/retrycmd"
	"github.com/fencesim/fencesim/model/retry"
	"github.com/fencesim/fencesim/reports"
)

const retryCandidateHelp = `The candidate is one of:
  --policy   careful, reckless, or a YAML file that describes a policy
  --python   a function of (key, call, sleep, budget), run unchanged on the frozen clock
  -- COMMAND any program, against a partner on loopback. {url}, {key}, {budget} and {sleep_url} are
             replaced, and are also in PARTNER_URL, IDEMPOTENCY_KEY, MAX_ATTEMPTS and SLEEP_URL. The key
             goes in the Idempotency-Key header. A request to SLEEP_URL?ms=200 moves the frozen clock;
             a program that makes none is timed on the real one.

Exit codes: 0 ship, 1 kill, 2 bad input or a refused trace, 3 inconclusive.`

// retryFlags are what replay and explore have in common.
type retryFlags struct {
	policy, python string
	command        retrycmd.Command
	showOutput     bool
	checksum       string
	contractDate   string
	timeBox        time.Duration
	format         string
}

func (f *retryFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.policy, "policy", "", "the candidate is the policy `NAME|FILE`")
	flags.StringVar(&f.python, "python", "", "the candidate is the function `FILE[:FUNCTION]` (default function: candidate_retry)")
	flags.StringVar(&f.checksum, "sha256", "", "refuse a trace that differs from this sha256sum `FILE` (default: the .sha256 beside it, if any)")
	flags.StringVar(&f.contractDate, "contract-date", "", "refuse a trace captured before this `DATE`, such as 2027-01-02")
	flags.DurationVar(&f.timeBox, "time-box", retry.DefaultTimeBox, "real time for one replay, after which the candidate is killed")
	flags.DurationVar(&f.command.MaxHang, "max-hang", retrycmd.DefaultMaxHang, "how long a command may wait on a partner that never answers")
	flags.DurationVar(&f.command.MaxIdle, "max-idle", partner.DefaultMaxIdle, "real time that code on the frozen clock has between calls")
	flags.BoolVar(&f.showOutput, "show-output", false, "copy all that the candidate prints to standard error")
	console.ChoiceFlag(cmd, &f.format, "format", "how to print the result", "text", "json")
	_ = cmd.RegisterFlagCompletionFunc("policy", cobra.FixedCompletions([]string{"careful", "reckless"}, cobra.ShellCompDirectiveDefault))
	cmd.DisableFlagsInUseLine = true
}

func (f *retryFlags) load(cmd *cobra.Command, args []string) (_ *retry.Trace, _ retry.Candidate, err error) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		f.command.Argv = args[dash:]
		args = args[:dash]
	}
	if len(args) != 1 {
		return nil, nil, errors.New("give one trace; a command goes after --\nusage: " + cmd.UseLine())
	}
	if f.timeBox <= 0 || f.command.MaxHang <= 0 || f.command.MaxIdle <= 0 {
		return nil, nil, errors.New("--time-box, --max-hang and --max-idle must be above zero")
	}
	evidence := incident.Evidence{Checksum: f.checksum}
	if cmd.Flags().Changed("sha256") && f.checksum == "" { // as from a variable that is not set
		return nil, nil, errors.New("--sha256: expected the path of a file")
	}
	if cmd.Flags().Changed("contract-date") {
		evidence.ContractDate, err = incident.ParseDate(f.contractDate)
		if err != nil {
			return nil, nil, fmt.Errorf("--contract-date: %w", err)
		}
	}
	trace, err := incident.Load(args[0], evidence)
	if err != nil {
		return nil, nil, err
	}
	candidate, err := f.candidate()
	return trace, candidate, err
}

func (f *retryFlags) candidate() (_ retry.Candidate, err error) {
	switch hasCommand := len(f.command.Argv) > 0; {
	case f.policy != "" && f.python == "" && !hasCommand:
		return retry.LoadPolicy(f.policy)
	case f.policy == "" && f.python != "" && !hasCommand:
		f.command.Argv, err = retrycmd.Python(f.python)
	case f.policy != "" || !hasCommand || f.python != "":
		return nil, errors.New("give one candidate: --policy careful, --python FILE, or a command after --")
	}
	if f.showOutput {
		f.command.Output = os.Stderr
	}
	f.command.Hanging = func(attempt int) {
		fmt.Fprintf(os.Stderr, "attempt %d gets no answer; waiting up to %v for the command's own timeout\n", attempt, f.command.MaxHang)
	}
	return &f.command, err
}

type retryReport interface {
	Text(io.Writer, reports.Style) error
	JSON(io.Writer) error
}

func (f *retryFlags) print(report retryReport, outcome retry.Outcome) (err error) {
	if f.format == "json" {
		err = report.JSON(os.Stdout)
	} else {
		err = report.Text(os.Stdout, console.Style())
	}
	switch {
	case err != nil || outcome == retry.Ship:
		return err
	case outcome == retry.Kill:
		return console.ExitViolated
	}
	return console.ExitInconclusive
}
