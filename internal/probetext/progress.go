package probetext

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/model/probe"
	"github.com/fencesim/fencesim/reports"
)

// Progress shows how far a run has come, and its first few kinds of failure.
type Progress struct {
	To io.Writer
	// Live rewrites one line of a terminal. Otherwise each tenth of the run gets a line.
	Live bool

	failures []string
	tenths   int
	onLine   bool // the cursor is at the end of the live line
}

// Show is called after each attempt.
func (p *Progress) Show(now probe.Progress) {
	const failuresShown = 5
	if p.onLine {
		fmt.Fprint(p.To, "\r\x1b[K")
	}
	if failure := gist(now.Failure); failure != "" && len(p.failures) < failuresShown && !slices.Contains(p.failures, failure) {
		p.failures = append(p.failures, failure)
		fmt.Fprintln(p.To, "  "+failure)
	}
	done := now.Succeeded + now.GaveUp
	status := fmt.Sprintf("%d/%d requests: %d ok, %d gave up, %d attempts", done, now.Runs, now.Succeeded, now.GaveUp, now.Attempts)
	if p.Live {
		fmt.Fprint(p.To, status)
		p.onLine = true
	} else if tenths := 10 * done / now.Runs; tenths > p.tenths {
		fmt.Fprintln(p.To, status)
		p.tenths = tenths
	}
}

// End leaves the cursor at the start of a line.
func (p *Progress) End() {
	if p.onLine {
		fmt.Fprintln(p.To)
	}
}

// gist puts a message on one line. It keeps both ends, since a traceback gives its cause last.
func gist(message string) string {
	const end = 80
	text := []rune(strings.Join(strings.Fields(message), " "))
	if len(text) > 2*end {
		text = slices.Concat(text[:end], []rune(" … "), text[len(text)-end:])
	}
	return reports.Printable(string(text))
}
