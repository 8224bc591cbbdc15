package reports

import (
	"fmt"
	"io"
	"text/tabwriter"
)

// findings writes each bad generation of an audit, with a blank line around it.
func (s Style) findings(w io.Writer, summary *Audit) {
	for _, finding := range summary.Findings {
		fmt.Fprintf(w, "\n%s\n", Printable(findingTitle(finding)))
		for _, breach := range finding.Breaches {
			s.broken(w, breach.Promise, breach.Property)
		}
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.DiscardEmptyColumns)
		for _, line := range finding.Lines {
			mark := " "
			cells := lineCells(summary, line)
			if line.Blamed {
				mark = ">"
			}
			fmt.Fprintf(table, "%s %s\v%s\v%s\vreturns %s\n", mark, Printable(cells[0]), Printable(cells[1]), Printable(cells[2]), Printable(cells[3]))
		}
		table.Flush()
		for _, breach := range finding.Breaches {
			expectedAndObserved(w, breach.Expected, breach.Observed)
		}
	}
	if more := unshownFindings(summary); more != "" {
		fmt.Fprintf(w, "\n%s\n", more)
	}
	if len(summary.Findings) > 0 {
		fmt.Fprintln(w)
	}
}

func (s Style) boards(w io.Writer, boards []auditBoard) {
	for _, board := range boards {
		fmt.Fprintf(w, "\n%s\n", board.Title)
		for _, fact := range board.Facts {
			fmt.Fprintf(w, "  %s %s\n", s.Faint(fmt.Sprintf("%-19s", fact.Label)), Printable(fact.Text))
		}
	}
}
