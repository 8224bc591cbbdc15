package console

import (
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/reports"
)

// Output is the flags of every command that gives a reports.Report.
type Output struct {
	// Brief shows in full only the results that did not come out as they should.
	Brief bool
	// Silent says that standard output has another use.
	Silent bool

	format, dir string
	began       time.Time
	// printed counts the results that Early has printed.
	printed int
}

// OutputFlags adds --format and --out.
func OutputFlags(cmd *cobra.Command) *Output {
	o := &Output{began: time.Now()}
	ChoiceFlag(cmd, &o.format, "format", "how to print the result", "text", "json", "markdown", "junit")
	OutFlag(cmd, &o.dir, "write the result, its traces and an HTML report to this `folder`")
	return o
}

// Early prints one of several results as soon as it is known, if the format allows that. Under --out
// it waits, because a closed pipe would end the process before anything was saved.
func (o *Output) Early(result reports.Result) {
	if o.format == "text" && o.dir == "" && !o.Brief && !o.Silent {
		withoutProgress(func() { _ = reports.OneOfSeveral(os.Stdout, result, Style()) }) // Emit reports a failed write
		o.printed++
	}
}

// Emit prints and saves a report, and returns its exit code.
func (o *Output) Emit(report reports.Report) error {
	report.Run.ElapsedMS = max(1, time.Since(o.began).Milliseconds())
	var saved error
	if o.dir != "" {
		saved = Save(o.dir, report) // first, in case standard output is a closed pipe
	}
	if err := errors.Join(saved, o.print(report)); err != nil {
		return err
	}
	switch report.Outcome() {
	case reports.Holds:
		return nil
	case reports.Violated:
		return ExitViolated
	}
	return ExitInconclusive
}

func (o *Output) print(report reports.Report) error {
	switch {
	case o.Silent:
		return nil
	case o.format == "json":
		return reports.JSON(os.Stdout, report)
	case o.format == "markdown":
		return reports.Markdown(os.Stdout, report, o.Brief)
	case o.format == "junit":
		return reports.JUnit(os.Stdout, report)
	case o.Brief:
		return reports.Brief(os.Stdout, report, Style())
	case o.printed > 0:
		return reports.Summary(os.Stdout, report, Style())
	}
	return reports.Text(os.Stdout, report, Style())
}
