package reports

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/fencesim/fencesim/sim"
)

// The phrases in this file are shared by every rendering. They are plain text, to be escaped by the caller.

// grouped puts commas in a count, which is a number or a decimal string.
func grouped(count any) string {
	text := fmt.Sprint(count)
	if n, ok := new(big.Int).SetString(text, 10); ok {
		return humanize.BigComma(n)
	}
	return text
}

// Counted is "1 step" or "1,200 steps". The count is a number or a decimal string.
func Counted(count any, one, many string) string {
	if text := fmt.Sprint(count); text != "1" {
		return grouped(text) + " " + many
	}
	return "1 " + one
}

// A countPart is a count and what it counts.
type countPart struct {
	count int64
	what  string
}

// countsAboveZero words each part that is not 0, as in "1,200 bad".
func countsAboveZero(parts ...countPart) (phrases []string) {
	for _, part := range parts {
		if part.count > 0 {
			phrases = append(phrases, grouped(part.count)+" "+part.what)
		}
	}
	return phrases
}

// headline is the verdict together with what expect made of it.
func (r Result) headline() string {
	if r.Verdict == Holds && len(r.Provided) > 0 {
		return r.bareHeadline() + ", provided that " + strings.Join(r.Provided, ", and that ")
	}
	if len(r.Kept) > 0 { // a pass has them among its conditions
		var bounds []string
		for _, kept := range r.Kept {
			bounds = append(bounds, kept.Bound)
		}
		return r.bareHeadline() + "; checked only where " + strings.Join(bounds, ", and where ")
	}
	return r.bareHeadline()
}

// bareHeadline names what is waived, so that no format shows a verdict without it.
func (r Result) bareHeadline() string {
	if waived := r.Named(Waived); waived != nil {
		return r.verdictPhrase() + " with " + english.WordSeries(waived, "and") + " waived"
	}
	return r.verdictPhrase()
}

func (r Result) verdictPhrase() string {
	switch unmet := len(r.unmetOrders()); {
	case unmet > 0 && (r.Expect == nil || r.Expect.Met):
		return string(r.Verdict) + ", but " + Counted(unmet, "named order", "named orders") + " did not come out as expected"
	case r.sampled() && r.Verdict == Holds:
		return "no violation in " + Counted(r.Histories, "history", "histories")
	case r.Expect == nil:
		return string(r.Verdict)
	case r.Expect.Met:
		return string(r.Verdict) + ", as expected"
	}
	return string(r.Verdict) + ", but expected to break exactly " + strings.Join(r.Expect.Violated, ", ")
}

// keptLines say why each bound remains.
func (r Result) keptLines() (lines []string) {
	for _, kept := range r.Kept {
		lines = append(lines, kept.Bound+", because "+kept.Because)
	}
	return lines
}

func (r Result) coverage() string {
	states := Counted(r.States, "state", "states")
	switch {
	case r.Engine == EngineProof && r.Complete:
		return "every history, by a proof that counts no states"
	case r.States == "":
		return ""
	case !r.Complete:
		return "at least " + states + ", not all"
	case r.Histories == "":
		return "every history, through " + states
	case r.Histories == Unbounded:
		return "every history (they are unbounded), through " + states
	}
	return "all " + Counted(r.Histories, "history", "histories") + ", through " + states
}

func (a Acceptance) String() string {
	if a.Denominator == "" || a.Denominator == "0" {
		return string(a.Ratio)
	}
	return fmt.Sprintf("%s (%s of %s)", a.Ratio, grouped(a.Numerator), grouped(a.Denominator))
}

// who is the sender and receiver of a message, or the node that takes a step by itself.
func (s Step) who() string {
	if s.From == "" {
		return s.To
	}
	return s.From + " → " + s.To
}

// what is the message or own step, with its fault.
func (s Step) what() string {
	switch s.Kind {
	case sim.Restart.String():
		return "RESTART"
	case sim.Duplicate.String():
		return s.Input + " DUPLICATED"
	case sim.Drop.String():
		return s.Input + " DROPPED"
	case sim.Lose.String():
		return s.Input + " LOST"
	case sim.Crash.String():
		return "CRASH"
	}
	if s.Fault != "" {
		return s.Short() + " FAULT"
	}
	return s.Short()
}

// effect is what the step returned and changed.
func (s Step) effect() string {
	var parts []string
	if s.Did != "" {
		parts = append(parts, s.Did)
	}
	if s.Returns != "" {
		parts = append(parts, "returns "+s.Returns)
	}
	for _, change := range s.Changes {
		parts = append(parts, fmt.Sprintf("%s %s → %s", change.Field, change.Before, change.After))
	}
	for _, message := range s.Resent {
		parts = append(parts, "sends "+message+" again")
	}
	return strings.Join(parts, ", ")
}
