// Package report renders the verdicts of the retry commands, as text and as JSON.
package report

import (
	"fmt"
	"io"
	"math/big"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/retry/partner"
	"github.com/fencesim/fencesim/model/retry"
	"github.com/fencesim/fencesim/reports"
)

// A Replay is the verdict on one candidate and one trace.
type Replay struct {
	File    string
	Trace   *retry.Trace
	Verdict *retry.Verdict
}

// Text writes the verdict, the broken rules and the timeline.
func (r Replay) Text(w io.Writer, style reports.Style) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s calls=%d clock_ms=%d\n", heading(style, r.Verdict.Outcome), r.Verdict.Calls(), r.Verdict.Elapsed().Milliseconds())
	writeFindings(&text, r.Trace, r.Verdict, style)
	writeEvidence(&text, r.File, r.Trace, style)
	_, err := io.WriteString(w, text.String())
	return err
}

// An Exploration is the verdict on one candidate and every sequence of failures.
type Exploration struct {
	File        string
	Trace       *retry.Trace
	Exploration *retry.Exploration
	Saved       string // where the counterexample was written, if it was
}

// Text writes the verdict and, for a kill, the sequence and its timeline.
func (r Exploration) Text(w io.Writer, style reports.Style) error {
	var text strings.Builder
	found := r.Exploration
	text.WriteString(heading(style, found.Outcome))
	switch found.Outcome {
	case retry.Kill:
		fmt.Fprintf(&text, " the partner answers %s\n", sequence(found.Counterexample.Responses))
		writeFindings(&text, r.Trace, found.Verdict, style)
		if found.Shortest {
			text.WriteString("No shorter sequence kills this candidate.\n")
		} else {
			fmt.Fprintf(&text, "A shorter sequence may kill it too: %s\n", reach(found))
		}
	case retry.Inconclusive:
		fmt.Fprintf(&text, " %s\n", reach(found))
		for _, gap := range found.Gaps[:len(found.Gaps)-1] { // the last is the limit itself
			fmt.Fprintf(&text, "  %s\n", gap)
		}
	default:
		fmt.Fprintf(&text, " sequences=%.15g runs=%d max_attempts=%d\n\n", new(big.Float).SetInt(found.Sequences), found.Runs, r.Trace.Budget)
		text.WriteString("No order of these failures kills the candidate or charges twice:\n")
		for _, behaviour := range found.Behaviours {
			fmt.Fprintf(&text, "  %s\n", strings.Replace(behaviour.String(), "that charged", "that charged, and one that did not", 1))
		}
		fmt.Fprintf(&text, "Nor does any of the %d other failures, each tried once in each position.\n\n", len(found.Rare))
	}
	if r.Saved != "" {
		fmt.Fprintf(&text, "Saved as %s, which retry replay takes.\n", reports.Printable(r.Saved))
	}
	writeEvidence(&text, r.File, r.Trace, style)
	_, err := io.WriteString(w, text.String())
	return err
}

func reach(found *retry.Exploration) string {
	text := fmt.Sprintf("%s ended the search after %d runs", found.Limit, found.Runs)
	if found.Depth > 0 {
		text += fmt.Sprintf(", with no kill in sequences of failures up to length %d", found.Depth)
	}
	return text + "."
}

// sequence names responses in order, with repeats counted.
func sequence(responses []retry.Response) string {
	var parts []string
	for i, repeats := 0, 1; i < len(responses); i++ {
		name := responses[i].String()
		switch {
		case i+1 < len(responses) && responses[i+1].String() == name:
			repeats++
		case repeats > 1:
			parts = append(parts, fmt.Sprintf("%s (%d times)", name, repeats))
			repeats = 1
		default:
			parts = append(parts, name)
		}
	}
	return strings.Join(parts, "; then ")
}

func heading(s reports.Style, outcome retry.Outcome) string {
	switch word := string(outcome) + ":"; outcome {
	case retry.Ship:
		return s.Good(word)
	case retry.Kill:
		return s.Bad(word)
	default:
		return s.Doubt(word)
	}
}

func writeFindings(text *strings.Builder, trace *retry.Trace, verdict *retry.Verdict, style reports.Style) {
	for _, kill := range verdict.Kills {
		where := ""
		if kill.Attempt > 0 {
			where = fmt.Sprintf(" at attempt %d", kill.Attempt)
		}
		fmt.Fprintf(text, "  %s%s: %s\n", style.Bad(string(kill.Rule)), where, reports.Printable(kill.Detail))
	}
	if verdict.Outcome == retry.Inconclusive {
		for _, gap := range verdict.Gaps {
			fmt.Fprintf(text, "  %s\n", gap)
		}
	}
	writeTimeline(text, trace, verdict, style)
	switch {
	case verdict.Stopped && verdict.Outcome == retry.Kill:
		text.WriteString("The candidate was stopped before it ended.\n")
	case verdict.Failure != "":
		fmt.Fprintf(text, "The candidate ended with: %s\n", reports.Printable(verdict.Failure))
	}
	if output := strings.TrimSpace(verdict.Output); output != "" && verdict.Outcome != retry.Ship {
		text.WriteString("The end of its standard error:\n")
		lines := strings.Split(strings.ReplaceAll(output, "\r\n", "\n"), "\n")
		for _, line := range lines[max(len(lines)-5, 0):] {
			shown := line[strings.LastIndex(line, "\r")+1:] // a progress meter overwrites itself
			fmt.Fprintf(text, "  | %s\n", style.Faint(reports.Printable(strings.ReplaceAll(shown, "\t", "  "))))
		}
	}
	if verdict.Outcome == retry.Ship && !verdict.Recovered {
		text.WriteString("No attempt succeeded, and the trace offers no success that the candidate should have reached.\n")
	}
	if verdict.Clock == partner.Real {
		fmt.Fprintf(text, "Clock: real, so times vary, and neither %s nor a last sleep under %v is seen.\n", retry.BackoffCollapsed, partner.ExitAllowance)
	} else {
		text.WriteString("Clock: frozen.\n")
	}
}

// writeTimeline shows a long timeline's two ends and the attempts that broke a rule.
func writeTimeline(text *strings.Builder, trace *retry.Trace, verdict *retry.Verdict, style reports.Style) {
	const ends = 16
	events := verdict.Timeline()
	broken := map[int][]string{}
	for _, kill := range verdict.Kills {
		broken[kill.Attempt] = append(broken[kill.Attempt], string(kill.Rule))
	}
	delete(broken, 0)
	breaks := func(i int) bool { return i < len(events) && broken[events[i].Attempt] != nil }
	text.WriteString("\n")
	skipping := false
	for i, event := range events {
		if i >= ends && i < len(events)-ends && !breaks(i) && !breaks(i+1) {
			if !skipping {
				text.WriteString("          …\n")
			}
			skipping = true
			continue
		}
		skipping = false
		line := describe(event, trace, verdict.Clock)
		if line == "" {
			continue
		}
		if breaks(i) {
			line += "  " + style.Bad("<- "+strings.Join(broken[event.Attempt], ", "))
		}
		fmt.Fprintf(text, "%s  %s\n", style.Faint(fmt.Sprintf("%8d ms", event.At.Milliseconds())), line)
	}
	if len(events) > 0 {
		text.WriteString("\n")
	}
}

func describe(event retry.Event, trace *retry.Trace, clock partner.Clock) string {
	switch {
	case event.Response == nil && clock == partner.Frozen:
		return fmt.Sprintf("sleep %s", milliseconds(event.Lasted))
	case event.Response == nil && event.Lasted < 10*time.Millisecond:
		return "" // a process takes this long to do anything
	case event.Response == nil:
		return fmt.Sprintf("wait %d ms", event.Lasted.Milliseconds())
	}
	line := fmt.Sprintf("call %d", event.Attempt)
	if event.Key == "" {
		line += " with no key"
	} else if event.Key != trace.Key {
		line += fmt.Sprintf(" with key %.80q", event.Key)
	}
	if event.Resend {
		line += ", a resend on a new connection"
	}
	line += ": " + event.Response.String()
	if event.Lasted > 0 {
		line += fmt.Sprintf(", given up after %d ms", event.Lasted.Milliseconds())
	}
	return line
}

func milliseconds(d time.Duration) string {
	if d.Abs() < time.Millisecond {
		return d.String()
	}
	return fmt.Sprintf("%d ms", d.Milliseconds())
}

func writeEvidence(text *strings.Builder, file string, trace *retry.Trace, style reports.Style) {
	text.WriteString(style.Faint(fmt.Sprintf("Trace: %s, sha256 %s", reports.Printable(file), trace.SHA256)) + "\n")
}
