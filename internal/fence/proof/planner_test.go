package proof

import (
	"testing"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// A toyPlan is the state of a planner that moves on as soon as its generation is open.
type toyPlan struct {
	number    int
	restarted bool
}

type toyEffects = sim.Effects[fence.Input]

// toyModel has the fence's addresses, a log that only answers opens, and a planner with this handler.
func toyModel(handle func(p toyPlan, in fence.Input, last int, out *toyEffects) toyPlan) func(fence.System) *model {
	return func(s fence.System) *model {
		like := s.Model()
		m := &model{
			Properties: []sim.Property{{Name: fence.AtMostOneAuth}}, Faults: like.Faults, Optional: like.Optional,
			Route: like.Route, Name: like.Name,
		}
		for attempt := 1; attempt <= s.Bounds.Attempts; attempt++ {
			start := fence.Generation{Attempt: attempt, Number: 1}
			sim.AddNode(m, sim.Node[toyPlan, fence.Input]{
				At: addressOf(s, fence.Planner, start), Start: toyPlan{number: 1}, Sends: []fence.Input{{Kind: fence.Open, Gen: start}},
				Handle: func(p toyPlan, in fence.Input, out *toyEffects) toyPlan {
					return handle(p, in, s.Bounds.Generations, out)
				},
				Restart: func(p toyPlan, _ *toyEffects) toyPlan { return toyPlan{p.number, true} },
			})
			for g := start; g.Number <= s.Bounds.Generations; g.Number++ {
				for _, node := range []string{fence.Lane, fence.Server, fence.Log} {
					sim.AddNode(m, sim.Node[bool, fence.Input]{At: addressOf(s, node, g), Handle: answerOpen})
				}
			}
		}
		return m
	}
}

func answerOpen(_ bool, in fence.Input, out *toyEffects) bool {
	out.Send(fence.Input{Kind: fence.Opened, Gen: in.Gen})
	return false
}

// moveOn goes so many generations further, if the message is about the current one and there is room.
func moveOn(p toyPlan, in fence.Input, by, last int, out *toyEffects) toyPlan {
	if in.Gen.Number != p.number || p.number+by > last {
		return p
	}
	in.Gen.Number += by
	out.Send(fence.Input{Kind: fence.Open, Gen: in.Gen})
	return toyPlan{number: in.Gen.Number}
}

func TestAPlannerThatTiesGenerationsTogetherKeepsTheirBound(t *testing.T) {
	t.Parallel()
	for kept, handle := range map[string]func(toyPlan, fence.Input, int, *toyEffects) toyPlan{
		"does not take them one after another": func(p toyPlan, in fence.Input, last int, out *toyEffects) toyPlan {
			return moveOn(p, in, 2, last, out)
		},
		"carries something over": func(p toyPlan, in fence.Input, last int, out *toyEffects) toyPlan {
			return toyPlan{moveOn(p, in, 1, last, out).number, p.restarted}
		},
		"heeds news of one while it works on another": func(p toyPlan, in fence.Input, last int, out *toyEffects) toyPlan {
			if in.Gen.Number < p.number-1 {
				out.Break(fence.AtMostOneAuth, "no old news", "some")
			}
			return moveOn(p, in, 1, last, out)
		},
	} {
		p := proverOf(unbounded())
		p.model = toyModel(handle)
		requireCaught(t, p, fence.AtMostOneAuth, kept)
	}
}
