package fence

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/spans"
	"github.com/fencesim/fencesim/sim"
)

// LongWait is the longest jump of a supplied gate's clock.
const LongWait = spans.Longest

// Jumps is how often a supplied gate's clock may jump in one history while no call waits for that. Each
// further jump multiplies the states, so only a single generation gets a second.
func (b Bounds) Jumps() int {
	if b.Attempts == 1 && b.Generations == 1 {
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
	resumes := slices.ContainsFunc(steps, func(step sim.OwnStep[Input]) bool { return step.Input.Kind == Resume })
	forced := !resumes && !l.admits(state)
	for i, step := range steps {
		if step.Input.Kind != Wait || l.deadline == 0 {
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

// runTimer lets a supplied gate's next timer run out, unless a record would expire. It says whether a
// record shows that.
func (s *System) runTimer(state GateState) (next GateState, shows bool) {
	span := s.Gate.Load(state).Timer
	if span == 0 {
		return state, false
	}
	next = s.runWhole(state, Input{Kind: Wait, Span: span})
	for _, g := range s.scopeOf(Generation{1, 1}) {
		before, after := s.Gate.Read(state, g), s.Gate.Read(next, g)
		if before.Status != after.Status {
			return state, false
		}
		shows = shows || before != after
	}
	return next, shows
}

func spanText(span time.Duration) string {
	const day = 24 * time.Hour
	if span%day == 0 {
		return fmt.Sprintf("%dd", span/day)
	}
	return spans.Text(span)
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

// JumpsCovered words the condition of a pass in which time could decide something.
func (b Bounds) JumpsCovered(jumps []time.Duration, declined bool) string {
	often := map[int]string{1: "once", 2: "twice"}[b.Jumps()]
	var words []string
	for _, span := range jumps {
		words = append(words, spanText(span))
	}
	if words == nil {
		words = []string{"the time to a deadline"}
	}
	text := fmt.Sprintf("the clock jumps at most %s, by %s", often, strings.Join(words, " or "))
	if declined {
		text += ", and not while a call holds a lock or a stored time"
	}
	return text
}
