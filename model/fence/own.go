package fence

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// Own is what a supplied gate has beyond the calls of every fence.
type Own struct {
	// Invariant and AtRest say that it makes those promises.
	Invariant, AtRest bool
	// Actions names its further requests.
	Actions []string
}

var actionName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,39}$`)

// takenNames stand for something else in a trace, or among a gate's methods.
var takenNames = []Kind{
	Open, Opened, Classify, Infer, Answered, Label, Seal, Sealed, Decided, Declined, Decide, Stray, Restart, Resume, Background,
	ReadCall, "reset", "dump", "invariant", "at_rest", Wait, "advance", "overdue",
}

// ValidateAction says what is wrong with the name of an action.
func ValidateAction(name string) error {
	switch {
	case !actionName.MatchString(name):
		return fmt.Errorf("the name of an action is up to 40 letters, digits and underscores, not %.60q", name)
	case slices.Contains(takenNames, Kind(name)):
		return fmt.Errorf("an action cannot be called %q, which the protocol uses itself", name)
	}
	return nil
}

// judgeInvariant holds a step to the gate's own invariant. It also looks at the state before, because
// no step leads to the first one.
func (l *logPart) judgeInvariant(before, after GateState, out *effects) {
	if failure := cmp.Or(l.Gate.Invariant(after), l.Gate.Invariant(before)); failure != "" {
		out.Break(OwnInvariant, "the gate's invariant is true", failure)
	}
}

// judgeAtRest asks the gate whether all is as it should be in the end. What a background job would
// still put right is no fault, so the job runs out first. It must keep the invariant in doing so.
func (l *logPart) judgeAtRest(state GateState, findings *sim.Findings) {
	own := l.Gate.Own()
	if !own.AtRest && !own.Invariant || l.Gate.Load(state).Unfinished > 0 {
		return
	}
	when := "once nothing more can happen"
	last := l.runJob(state)
	if last != state && l.Gate.Load(last).Unfinished == 0 {
		when += " and its background job has run out"
		if failure := l.Gate.Invariant(last); failure != "" && l.Gate.Invariant(state) == "" {
			findings.Break(OwnInvariant, "the gate's invariant is true "+when, failure)
		}
		state = last
	}
	if !own.AtRest {
		return
	}
	findings.Reach(atRestRan)
	if failure := l.Gate.AtRest(state); failure != "" {
		findings.Break(OwnAtRest, "the gate's at_rest is true "+when, failure)
	}
}
