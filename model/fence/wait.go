package fence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/spans"
	"github.com/fencesim/fencesim/sim"
)

const (
	// LongWait is the jump of a supplied gate's clock that stands for a long time. It is its history's only one.
	LongWait = 366 * spans.Day
	// Horizon is how far off a deadline can be found, such as that of records which are kept for seven years.
	Horizon = spans.Longest
)

// UsualJumps is how often a supplied gate's clock may jump in one history while no call waits for that.
// Each further jump multiplies the states, so unless the user says otherwise, only a single generation
// starts with a second. A check adds more where they would have a new effect.
func (b Bounds) UsualJumps() int {
	switch {
	case b.Jumps > 0:
		return b.Jumps
	case b.Attempts == 1 && b.Generations == 1:
		return 2
	}
	return 1
}

// waitTimer measures the time that a Wait takes. It starts again whenever the gate uses its clock, so a
// deadline is never met earlier than it would really be.
var waitTimer = Input{Kind: Wait}

// withWaits has each jump take its time, so that it cannot happen while a message or a call would be
// later than bounds.max-delay. A log that is full of calls which wait for time has no other way on.
func (l *logPart) withWaits(state GateState, steps []sim.OwnStep[Input]) []sim.OwnStep[Input] {
	if l.deadline == 0 || l.Gate.Load(state).Early {
		return steps
	}
	resumes := slices.ContainsFunc(steps, func(step sim.OwnStep[Input]) bool { return step.Input.Kind == Resume })
	forced := !resumes && !l.admits(state)
	for i, step := range steps {
		if step.Input.Kind != Wait {
			continue
		}
		if forced { // It is the shortest.
			forced = false
			continue
		}
		steps[i].After = step.Input.Span
		steps[i].Timer = waitTimer
	}
	return steps
}

// WaitsIn returns the jumps among the steps of a saved trace.
func WaitsIn(steps []string) (jumps []time.Duration) {
	for _, step := range steps {
		_, rest, _ := strings.Cut(step, string(Wait)+"(")
		if span, valid := spans.Parse(strings.TrimSuffix(rest, ")")); valid {
			jumps = append(jumps, span)
		}
	}
	return jumps
}

// Jumps is what a search has covered of a supplied gate's clock.
type Jumps struct {
	// Spans are the lengths of the jumps, and Most is how many one history could have.
	Spans []time.Duration
	Most  int
	// Declined says that the gate has declined one at some moment.
	Declined bool
	// BetweenCalls is as in Bounds.
	BetweenCalls bool
}

// String words the condition of a pass in which time could decide something.
func (j Jumps) String() string {
	often := cmp.Or(map[int]string{1: "once", 2: "twice"}[j.Most], fmt.Sprint(j.Most, " times"))
	var words []string
	var alone string
	for _, span := range j.Spans {
		if span == LongWait && j.Most > 1 && len(j.Spans) > 1 {
			alone = ", or once by " + spans.Text(span)
		} else {
			words = append(words, spans.Text(span))
		}
	}
	text := fmt.Sprintf("the clock jumps at most %s, by %s%s", often, cmp.Or(strings.Join(words, " or "), "the time to a deadline"), alone)
	if j.BetweenCalls {
		text += ", and only between calls"
	} else if j.Declined {
		text += ", and not while a call holds a lock"
	}
	return text
}
