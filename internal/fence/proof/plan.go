package proof

import (
	"fmt"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
)

// keptOverlap is the bound on unfinished calls where they cannot be folded.
const keptOverlap = 2

const blackBox = "the proof cannot look into a supplied gate"

// A plan says which steps of the argument are still taken.
type plan struct {
	// config is the question, with the bounds that have had to remain so far.
	config fence.Config
	kept   []reports.KeptBound
	// byAttempt and byGeneration are the cuts to make.
	byAttempt, byGeneration bool
	// abandoned says that no step applies, so every bound remains.
	abandoned bool
}

func firstPlan(config, finite fence.Config, supplied bool) plan {
	p := plan{config: config, byAttempt: config.Bounds.Attempts > 1, byGeneration: config.Bounds.Generations > 1}
	if supplied {
		p.keepAttempts(finite, blackBox)
		p.keepGenerations(finite, blackBox)
	}
	if onStore := supplied && config.Bounds.Instances > 0; onStore && config.Faults.Timeouts == fence.Any {
		p.config.Faults.Timeouts = finite.Faults.Timeouts
		p.state(atMost(finite.Faults.Timeouts, "client timeout"), "a call that tries again after each would never repeat")
	}
	return p
}

// keep gives up the step that was refused. It returns false if there is none to give up.
func (p *plan) keep(r refusal, finite fence.Config) bool {
	switch {
	case r.bound == everyBound:
		p.keepAll(finite, r.reason)
	case r.bound == fence.AttemptsKey && p.byAttempt:
		p.keepAttempts(finite, r.reason)
	case (r.bound == fence.AttemptsKey || r.bound == fence.GenerationsKey) && p.byGeneration:
		p.keepGenerations(finite, r.reason)
	case r.bound == fence.OverlapKey && p.config.Bounds.Overlap == 0:
		p.keepOverlap(keptOverlap, r.reason)
	default:
		return false
	}
	return true
}

func (p *plan) keepAttempts(finite fence.Config, reason string) {
	p.byAttempt = false
	if p.config.Bounds.Attempts == fence.Any {
		p.config.Bounds.Attempts = finite.Bounds.Attempts
		p.state(atMost(finite.Bounds.Attempts, "attempt"), reason)
	}
}

func (p *plan) keepGenerations(finite fence.Config, reason string) {
	p.byGeneration = false
	if p.config.Bounds.Generations == fence.Any {
		p.config.Bounds.Generations = finite.Bounds.Generations
		p.state(atMost(finite.Bounds.Generations, "generation"), reason)
	}
}

func (p *plan) keepOverlap(most int, reason string) {
	p.config.Bounds.Overlap = most
	p.state(atMost(most, "unfinished call")+" at a time", reason)
}

func (p *plan) keepAll(finite fence.Config, reason string) {
	p.abandoned = true
	if p.config.Unbounded() == nil {
		return
	}
	p.config = p.config.Numbered(finite)
	p.kept = nil
	p.state("every bound and budget keeps its number", reason)
}

func (p *plan) state(bound, reason string) {
	p.kept = append(p.kept, reports.KeptBound{Bound: bound, Because: reason})
}

func atMost(n int, noun string) string {
	if n == 1 {
		return "there is at most 1 " + noun
	}
	return fmt.Sprintf("there are at most %d %ss", n, noun)
}
