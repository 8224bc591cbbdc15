// Package probetext words what probe finds, for a terminal.
package probetext

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/fencesim/fencesim/internal/stats"
	"github.com/fencesim/fencesim/model/probe"
	"github.com/fencesim/fencesim/reports"
)

// Report sets the files side by side, and follows them with the readings.
func Report(w io.Writer, report probe.Report, style reports.Style) error {
	var text bytes.Buffer
	writeTable(&text, report.Files)
	fmt.Fprintln(&text, style.Faint("Brackets hold 95% confidence intervals; those of counts are shares of the requests."))
	for _, s := range report.Files {
		fmt.Fprintf(&text, "\n%s\n", reports.Printable(s.File))
		for _, note := range notesOn(s) {
			fmt.Fprintf(&text, "  %s     %s\n", style.Doubt("Note:"), note)
		}
		writeReadings(&text, s.Readings, style)
	}
	if report.Comparison != nil {
		writeComparison(&text, report, style)
	}
	_, err := text.WriteTo(w)
	return err
}

func writeTable(w io.Writer, files []probe.Summary) {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	line := func(name string, cell func(probe.Summary) any) {
		fmt.Fprint(table, name)
		for _, s := range files {
			fmt.Fprint(table, "\t", reports.Printable(fmt.Sprint(cell(s))))
		}
		fmt.Fprintln(table)
	}
	ifAny := func(name string, count func(probe.Summary) int) {
		if slices.ContainsFunc(files, func(s probe.Summary) bool { return count(s) > 0 }) {
			line(name, func(s probe.Summary) any { return count(s) })
		}
	}

	line("file", func(s probe.Summary) any { return s.File })
	line("model", func(s probe.Summary) any { return cmp.Or(strings.Join(s.Models, ", "), "(missing)") })
	line("requests", func(s probe.Summary) any { return s.Requests })
	line("success_rate", func(s probe.Summary) any {
		return fmt.Sprintf("%.3f [%.3f, %.3f]", s.SuccessRate, s.Intervals.SuccessRate.Low, s.Intervals.SuccessRate.High)
	})
	line("attempts_per_request", func(s probe.Summary) any {
		if around := s.Intervals.AttemptsPerRequest; around != nil {
			return fmt.Sprintf("%.2f [%.2f, %.2f]", s.AttemptsPerRequest, around.Low, around.High)
		}
		return fmt.Sprintf("%.2f", s.AttemptsPerRequest)
	})
	line("give_up", func(s probe.Summary) any { return share(s.GiveUp, s.Intervals.GiveUp) })
	line("reshaped_retries", func(s probe.Summary) any { return share(s.ReshapedRetries, s.Intervals.ReshapedRetries) })
	ifAny("  after_error", func(s probe.Summary) int { return s.ReshapedByCause.AfterError })
	ifAny("  into_error", func(s probe.Summary) int { return s.ReshapedByCause.IntoError })
	ifAny("  added_keys", func(s probe.Summary) int { return s.ReshapedByCause.AddedKeys })
	ifAny("  dropped_keys", func(s probe.Summary) int { return s.ReshapedByCause.DroppedKeys })
	ifAny("  reordered", func(s probe.Summary) int { return s.ReshapedByCause.Reordered })
	ifAny("  partial_keys", func(s probe.Summary) int { return s.ReshapedByCause.PartialKeys })
	ifAny("  same_request", func(s probe.Summary) int { return s.ReshapedByCause.SameRequest })
	ifAny("  rerolled", func(s probe.Summary) int { return s.ReshapedByCause.Rerolled })
	ifAny("late_rerolls", func(s probe.Summary) int { return s.LateRerolls })
	line("recovered", func(s probe.Summary) any { return fmt.Sprintf("%d of %d retried", s.Recovered, s.Retried) })
	line("changed_requests", func(s probe.Summary) any { return ifRecorded(s.ChangedRequests) })
	ifAny("changed_after_error", func(s probe.Summary) int { return s.ChangedAfterError })
	if slices.ContainsFunc(files, func(s probe.Summary) bool { return s.GrowingRequests != nil }) {
		line("growing_requests", func(s probe.Summary) any { return ifRecorded(s.GrowingRequests) })
	}
	line("repeated_answers", func(s probe.Summary) any { return ifRecorded(s.RepeatedAnswers) })
	ifAny("error_attempts", func(s probe.Summary) int { return s.ErrorAttempts })
	ifAny("cut_off_attempts", func(s probe.Summary) int { return s.CutOffAttempts })
	ifAny("not_json_attempts", func(s probe.Summary) int { return s.NotJSONAttempts })
	ifAny("unfinished", func(s probe.Summary) int { return s.Unfinished })
	line("mean_elapsed_ms", func(s probe.Summary) any { return ifRecorded(s.MeanElapsedMS) })
	_ = table.Flush()
}

func share(count int, around stats.Interval) string {
	return fmt.Sprintf("%d [%.1f%%, %.1f%%]", count, 100*around.Low, 100*around.High)
}

func ifRecorded[T any](value *T) any {
	if value == nil {
		return "not recorded"
	}
	return *value
}

func notesOn(s probe.Summary) (notes []string) {
	if s.CutOffLine > 0 {
		notes = append(notes, fmt.Sprintf("line %d, the last, is cut off and was left out", s.CutOffLine))
	}
	if s.Unfinished > 0 {
		notes = append(notes, fmt.Sprintf("no final row for %d of %d requests, counted as neither ok nor give_up", s.Unfinished, s.Requests))
	}
	if s.RowsWithoutModel > 0 {
		notes = append(notes, fmt.Sprintf("no model id in %d of %d rows", s.RowsWithoutModel, s.Attempts))
	}
	if len(s.Models) > 1 {
		notes = append(notes, "the numbers mix several models")
	}
	return notes
}

func writeReadings(w io.Writer, readings []probe.Reading, style reports.Style) {
	for i, r := range readings {
		if i > 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintf(w, "  Seen:     %s\n  Reading:  %s %s\n  Action:   %s\n",
			reports.Printable(r.Observation), r.Reading, style.Faint("("+r.Rule+")"), style.Bold(r.Action))
	}
}

func writeComparison(w io.Writer, report probe.Report, style reports.Style) {
	c := report.Comparison
	if c.Withheld != nil {
		fmt.Fprintf(w, "\n%s\n", style.Doubt("Comparison withheld"))
		for _, reason := range c.Withheld {
			fmt.Fprintf(w, "  %s\n", reports.Printable(reason))
		}
		return
	}
	fmt.Fprintln(w, "\nComparison")
	for _, d := range c.Differences {
		fmt.Fprintf(w, "  %s minus %s: success_rate %+.3f [%+.3f, %+.3f], give_up %+.1f%% [%+.1f%%, %+.1f%%]\n",
			reports.Printable(d.File), reports.Printable(report.Files[0].File),
			d.SuccessRate.Value, d.SuccessRate.Low, d.SuccessRate.High, 100*d.GiveUp.Value, 100*d.GiveUp.Low, 100*d.GiveUp.High)
	}
	writeReadings(w, c.Readings, style)
}
