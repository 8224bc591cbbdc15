package fence

import (
	"strconv"

	"github.com/fencesim/fencesim/sim"
)

type phase string

const (
	opening phase = "opening"
	running phase = "running"
	sealing phase = "sealing"
	sealed  phase = "sealed"
	// Only a declined seal leads to these two.
	declined phase = "declined"
	givenUp  phase = "given-up"
)

// plan is the planner's durable state for one attempt.
type plan struct {
	gen     Generation
	phase   phase
	retries int
	asked   bool // classify was sent in this generation
	again   bool // it wants another try
}

func (s *System) planner(attempt int) sim.Node[plan, Input] {
	first := Generation{attempt, 1}
	group := s.Bounds.attemptName(attempt)
	return sim.Node[plan, Input]{
		At:      s.address(Planner, first),
		Start:   plan{gen: first, phase: opening},
		Sends:   []Input{{Kind: Open, Gen: first}},
		Handle:  s.plan,
		Steps:   s.timers,
		Restart: resend,
		AtRest: func(p plan, findings *sim.Findings) {
			if p.phase != sealed && p.phase != givenUp {
				findings.Break(EveryGenerationSeals, s.Bounds.GenerationName(p.gen)+" ends sealed",
					"it is still "+string(p.phase)+", and nothing more can happen")
			}
		},
		Describe: func(p plan) []sim.Field {
			return []sim.Field{
				{Group: group, Name: "generation", Value: strconv.Itoa(p.gen.Number)},
				{Group: group, Name: "phase", Value: string(p.phase)},
				{Group: group, Name: "retries", Value: strconv.Itoa(p.retries)},
				{Group: group, Name: "wants-retry", Value: yesOrNo(p.again)},
			}
		},
	}
}

func (s *System) timers(p plan) (steps []sim.OwnStep[Input]) {
	if p.retries > 0 {
		steps = append(steps, sim.OwnStep[Input]{Input: Input{Kind: RetryTimer, Gen: p.gen}})
	}
	if p.phase == running && s.Design.Seal != SealAfterLabel || p.phase == opening && s.Design.Seal == SealOnOwnClock {
		steps = append(steps, sim.OwnStep[Input]{Input: Input{Kind: SealTimer, Gen: p.gen}})
	}
	if p.phase == declined {
		for _, kind := range []Kind{SealAgain, GiveUp} {
			steps = append(steps, sim.OwnStep[Input]{Input: Input{Kind: kind, Gen: p.gen}})
		}
	}
	return steps
}

func (s *System) plan(p plan, in Input, out *effects) plan {
	if in.Gen != p.gen {
		return p
	}
	mayRetry := p.gen.Number < s.Bounds.Generations
	switch {
	case in.Kind == Opened && p.phase == opening:
		p.phase = running
		p.retries = s.Bounds.Retries
		p.asked = true
		out.Send(Input{Kind: Classify, Gen: p.gen})
	case in.Kind == RetryTimer:
		if p.retries != Any {
			p.retries--
		}
		out.Send(Input{Kind: Classify, Gen: p.gen})
	case in.Kind == SealTimer, in.Kind == SealAgain, in.Kind == Decided && p.phase == running:
		p.phase = sealing
		p.retries = 0
		out.Send(Input{Kind: Seal, Gen: p.gen})
	case in.Kind == Declined && p.phase == sealing:
		p.phase = declined
	case in.Kind == GiveUp:
		p.phase = givenUp
	case in.Kind == Sealed && (p.phase == sealing || p.phase == declined || p.phase == givenUp):
		p.phase = sealed
		p.again = p.again || in.N > 0 && mayRetry
	case in.Kind == LateYes:
		p.again = mayRetry
	}
	if p.phase == sealed && p.again {
		p = plan{gen: Generation{p.gen.Attempt, p.gen.Number + 1}, phase: opening}
		out.Send(Input{Kind: Open, Gen: p.gen})
	}
	return p
}

// resend is the planner's restart. It loses nothing, but cannot know which messages got through.
func resend(p plan, out *effects) plan {
	if p.phase == opening {
		out.Send(Input{Kind: Open, Gen: p.gen})
	}
	if p.asked {
		out.Send(Input{Kind: Classify, Gen: p.gen})
		out.Note(cue{p.gen, askedAgain})
	}
	if p.phase == sealing {
		out.Send(Input{Kind: Seal, Gen: p.gen})
	}
	return p
}

func yesOrNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}
