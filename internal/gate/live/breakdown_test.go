package live

import (
	"slices"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/model/fence"
)

var (
	killed = Response{Crashed: true, Killed: true, Error: "it crashed: signal: killed"}
	hung   = Response{Hung: true, Error: "it hung"}
)

// answering returns a gate that gives a response of its own whenever the condition holds.
func answering(label []instruction, response Response, when func(*toy, Request) bool) *toy {
	return &toy{label: label, seal: soundSeal, intercept: func(t *toy, r Request, _ bool) (Response, bool) { return response, when(t, r) }}
}

func TestAKillAtAnyRequestIsAGapAndChangesNoFinding(t *testing.T) {
	for _, label := range [][]instruction{soundLabel, racyLabel} {
		for _, effort := range []Effort{{Ways: 1}, {SparesReads: true}} {
			spared := &toy{label: label, seal: soundSeal}
			want := spared.search(t, twoLabels(), fence.ToCover, effort)
			all := 0
			for _, n := range spared.requests {
				all += n
			}
			for last := 1; last <= min(all, 100); last++ {
				requests := 0
				got := answering(label, killed, func(t *toy, _ Request) bool {
					requests++
					if requests == last {
						t.record = record{status: "of a process that is gone"}
					}
					return requests == last
				}).search(t, twoLabels(), fence.ToCover, effort)
				if got.err != nil || !strings.Contains(got.gaps, "the gate died") || !slices.Equal(got.broken, want.broken) || got.histories != want.histories {
					t.Fatalf("killed at request %d: %+v, and otherwise %+v", last, got, want)
				}
			}
		}
	}
}

func TestBreakdownsAreToldApart(t *testing.T) {
	sealsAfterAnAuth := func(t *toy, r Request) bool { return r.Op == Seal && t.auths > 0 }
	for name, c := range map[string]struct {
		gate       *toy
		broken     bool
		gap, abort string
	}{
		"a crash that a call causes": {gate: answering(soundLabel, killed, sealsAfterAnAuth), broken: true},
		"a gap that the gate reports": {gate: answering(soundLabel, Response{Gap: "a thread runs"}, func(t *toy, r Request) bool {
			return r.Op == Open && t.answer(r) == Response{}
		}), gap: "a thread runs"},
		"a hang beside another call": {gate: answering(soundLabel, hung, func(t *toy, r Request) bool {
			return r.Op == Seal && len(t.calls) > 0
		}), gap: "a lock that fencesim cannot see"},
		"a hang that needs no other call": {gate: answering(soundLabel, hung, sealsAfterAnAuth), broken: true, gap: "could not be followed"},
		"a hang in calls that were answered before": {gate: answering(soundLabel, hung, func(t *toy, r Request) bool {
			return r.Op == Open && t.requests[Reset] > 3
		}), abort: "stopped answering"},
		"a choice among none": {gate: answering(soundLabel, Response{Paused: true, Choices: -1}, sealsAfterAnAuth), abort: `"choices" goes with`},
	} {
		got := c.gate.search(t, twoLabels(), fence.ToFind, Effort{})
		switch {
		case c.abort != "" && got.err != nil && strings.Contains(got.err.Error(), c.abort):
		case c.abort != "", got.err != nil, slices.Contains(got.broken, fence.GateAnswers) != c.broken,
			!strings.Contains(got.gaps, c.gap), c.gap == "" && got.gaps != "":
			t.Errorf("%s: %+v", name, got)
		}
	}
}

// No search can see this fault, since every step leads somewhere. Only checkProgress does.
func TestACallThatGoesRoundInCirclesIsRefused(t *testing.T) {
	gate := &toy{label: []instruction{pause}, seal: soundSeal, tells: tellsState}
	gate.intercept = func(t *toy, r Request, _ bool) (Response, bool) {
		if r.Op != Resume {
			return Response{}, false
		}
		c := t.calls[r.Call]
		c.line = 1 - c.line
		return Response{Paused: true, State: strings.Repeat("x", c.line+1)}, true
	}
	if got := gate.search(t, twoLabels(), fence.ToCover, Effort{}); got.err == nil || !strings.Contains(got.err.Error(), "pauses for ever") {
		t.Errorf("%+v", got)
	}
}

// A search sends its requests ahead, so only a history that goes a request at a time meets this fault.
func TestAGateThatAnswersOtherwiseWhenItIsWaitedForIsRefused(t *testing.T) {
	first := fence.Generation{Attempt: 1, Number: 1}
	history := []fence.Turn{{Input: fence.Input{Kind: fence.Open, Gen: first}}, {Input: fence.Input{Kind: fence.Seal, Gen: first}}}
	verify := func(histories ...[]fence.Turn) error {
		gate := &toy{label: soundLabel, seal: soundSeal, histories: histories}
		gate.intercept = func(_ *toy, r Request, ahead bool) (Response, bool) {
			return Response{Auths: Count{1, true}}, r.Op == Seal && !ahead
		}
		return gate.search(t, twoLabels(), fence.ToCover, Thorough).err
	}
	if err := verify(history); err == nil || !strings.Contains(err.Error(), "returned 1") {
		t.Errorf("as the first history, which is unhurried: %v", err)
	}
	if err := verify(nil, history); err != nil {
		t.Errorf("as the second, which is sent ahead: %v", err)
	}
}
