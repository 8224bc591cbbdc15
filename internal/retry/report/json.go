package report

import (
	"io"

	"github.com/fencesim/fencesim/internal/retry/partner"
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/retry"
	"github.com/fencesim/fencesim/reports"
)

type headJSON struct {
	Format  int           `json:"format"`
	Verdict retry.Outcome `json:"verdict"`
	File    string        `json:"trace"`
	SHA256  string        `json:"trace_sha256"`
	// Kills is here, not with the run, so that it is a list in every result.
	Kills []retry.Breach `json:"kills"`
	Gaps  []verdict.Gap  `json:"gaps,omitempty"`
}

type runJSON struct {
	Calls      int           `json:"calls"`
	ClockMs    int64         `json:"clock_ms"`
	Clock      partner.Clock `json:"clock"`
	NotChecked []retry.Rule  `json:"not_checked,omitempty"`
	Recovered  bool          `json:"recovered"`
	Charges    int           `json:"charges"`
	Stopped    bool          `json:"stopped,omitempty"`
	Failure    string        `json:"failure,omitempty"`
	Timeline   []eventJSON   `json:"timeline"`
}

type eventJSON struct {
	Event   string  `json:"event"`
	AtMs    int64   `json:"at_ms"`
	Ms      float64 `json:"ms"`
	Attempt int     `json:"attempt,omitempty"`
	Key     string  `json:"key,omitempty"`
	Status  int     `json:"status,omitempty"`
	Error   string  `json:"error,omitempty"`
	Resend  bool    `json:"resend,omitempty"`
}

// JSON writes the result for scripts.
func (r Replay) JSON(w io.Writer) error {
	return reports.JSON(w, struct {
		headJSON
		*runJSON
	}{headOf(r.Verdict.Outcome, r.File, r.Trace, r.Verdict, r.Verdict.Gaps), runOf(r.Verdict)})
}

// JSON writes the result for scripts. A kill also has the fields of a replay.
func (r Exploration) JSON(w io.Writer) error {
	found := r.Exploration
	var shortest *bool
	if found.Outcome == retry.Kill {
		shortest = &found.Shortest
	}
	return reports.JSON(w, struct {
		headJSON
		Sequences      string       `json:"sequences"`
		Runs           int          `json:"runs"`
		Depth          int          `json:"depth"`
		Limit          string       `json:"limit,omitempty"`
		Shortest       *bool        `json:"shortest,omitempty"`
		Counterexample *retry.Trace `json:"counterexample,omitempty"`
		*runJSON
	}{
		headOf(found.Outcome, r.File, r.Trace, found.Verdict, found.Gaps), found.Sequences.String(), found.Runs, found.Depth, found.Limit,
		shortest, found.Counterexample, runOf(found.Verdict),
	})
}

func headOf(outcome retry.Outcome, file string, trace *retry.Trace, v *retry.Verdict, gaps []verdict.Gap) headJSON {
	head := headJSON{1, outcome, file, trace.SHA256, []retry.Breach{}, gaps}
	if v != nil {
		head.Kills = append(head.Kills, v.Kills...)
	}
	return head
}

func runOf(v *retry.Verdict) *runJSON {
	if v == nil {
		return nil
	}
	run := &runJSON{
		Calls: v.Calls(), ClockMs: v.Elapsed().Milliseconds(), Clock: v.Clock, Recovered: v.Recovered,
		Charges: v.Charges, Stopped: v.Stopped, Failure: v.Failure, Timeline: []eventJSON{},
	}
	if v.Clock == partner.Real {
		run.NotChecked = []retry.Rule{retry.BackoffCollapsed}
	}
	for _, event := range v.Timeline() {
		row := eventJSON{Event: "sleep", AtMs: event.At.Milliseconds(), Ms: float64(event.Lasted.Microseconds()) / 1000}
		if r := event.Response; r != nil {
			row = eventJSON{"call", row.AtMs, row.Ms, event.Attempt, event.Key, r.Status, r.Error, event.Resend}
		}
		run.Timeline = append(run.Timeline, row)
	}
	return run
}
