package main

import (
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/reports"
)

// output is the flags of every command that gives a reports.Report.
type output struct {
	format, dir string
	brief       bool
	silent      bool // standard output has another use
	began       time.Time
}

func outputFlags(cmd *cobra.Command) *output {
	o := &output{began: time.Now()}
	choiceFlag(cmd, &o.format, "format", "how to print the result", "text", "json", "markdown", "junit")
	outFlag(cmd, &o.dir, "write the result, its traces and an HTML report to this `folder`")
	return o
}

// emit prints and saves a report, and returns its exit code.
func (o *output) emit(report reports.Report) error {
	report.Run.ElapsedMS = max(1, time.Since(o.began).Milliseconds())
	var saved error
	if o.dir != "" {
		saved = harness.Save(o.dir, report) // first, in case standard output is a closed pipe
	}
	if err := errors.Join(saved, o.print(report)); err != nil {
		return err
	}
	switch report.Outcome() {
	case reports.Holds:
		return nil
	case reports.Violated:
		return exitViolated
	}
	return exitInconclusive
}

func (o *output) print(report reports.Report) error {
	switch {
	case o.silent:
		return nil
	case o.format == "json":
		return reports.JSON(os.Stdout, report)
	case o.format == "markdown":
		return reports.Markdown(os.Stdout, report, o.brief)
	case o.format == "junit":
		return reports.JUnit(os.Stdout, report)
	case o.brief:
		return reports.Brief(os.Stdout, report, stdoutStyle())
	}
	return reports.Text(os.Stdout, report, stdoutStyle())
}

func setFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("set", nil, "override one key of the scenario, as `KEY=VALUE`: design.fence=none")
}
