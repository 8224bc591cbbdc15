package timing

import (
	"cmp"
	"errors"
	"slices"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/timed"
)

// Fits says why the timing cannot drive a system within these bounds, if it cannot.
func (t Timing) Fits(bounds fence.Bounds) error {
	if !slices.ContainsFunc(bounds.Answers, func(answer fence.Answer) bool { return t.Answers.weight(answer) > 0 }) {
		return errors.New("timing.answers: every answer in bounds.answers has the weight 0")
	}
	return nil
}

// Plan runs copies of a fence model by this timing.
func (t Timing) Plan(design fence.Design, copies int) timed.Plan {
	batch := 128
	if design.Writes == fence.WritesBuffered { // a flush is one step of all the attempts
		batch = 0
	}
	return timed.Plan{
		Copies: copies, Batch: batch, Rule: func(input *sim.Input) timed.Rule { return t.rule(design, input) },
		Duplicates: t.Rates.Duplicates, Drops: t.Rates.Drops, Redelivery: t.Redelivery, Downtime: t.Downtime,
		Spec: fence.Contract{}.Specification(), Linearizable: fence.Linearizable,
	}
}

func (t Timing) rule(design fence.Design, input *sim.Input) timed.Rule {
	if input.Kind == sim.Restart {
		node := input.To[0].Node
		return timed.Rule{Kind: sim.Restarts(node), Delay: map[string]timed.Delay{
			fence.Planner: t.Uptime.Planner, fence.Lane: t.Uptime.Lane, fence.Server: t.Uptime.Server, fence.Log: t.Uptime.Log,
		}[node]}
	}
	in := input.Value.(fence.Input)
	rule := timed.Rule{Kind: string(in.Kind)}
	switch {
	case input.Kind == sim.Deliver:
		rule.Delay = t.link(in.Kind.Route())
	case in.Kind == fence.SealTimer:
		rule.Delay = t.Seal
	case in.Kind == fence.SealAgain, in.Kind == fence.GiveUp:
		rule = timed.Rule{Kind: string(fence.SealAgain), Delay: t.Seal, OneOf: true, Weight: 1, Timer: fence.Input{Kind: fence.SealAgain, Gen: in.Gen}}
	case in.Kind == fence.Ask: // half the generations get one, while their work is under way
		rule = timed.Rule{Kind: rule.Kind, Delay: t.Answer, OneOf: true, Weight: 1, Chance: 0.5, Timer: fence.Input{Kind: fence.Ask, Gen: in.Gen}}
	case in.Kind == fence.TimeOut: // one call in ten has a statement that is too slow
		rule = timed.Rule{Kind: rule.Kind, Delay: t.Append, OneOf: true, Weight: 1, Chance: 0.1, Timer: fence.Input{Kind: in.Kind, Gen: in.Gen, N: in.N}}
	case in.Kind == fence.RetryTimer:
		rule.Delay = t.Retry
	case in.Kind == fence.Decide:
		rule.Delay, rule.OneOf, rule.Weight = t.Answer, true, t.Answers.weight(in.Answer)
		rule.Timer = fence.Input{Kind: in.Kind, Gen: in.Gen}
	case in.Kind == fence.Stray:
		rule.Delay, rule.Chance = t.link(fence.Lane, fence.Log), t.Rates.Strays
	case in.Kind == fence.Expire: // the model says when
		rule.Delay = "0s"
	case in.Kind == fence.Relay:
		rule.Delay = t.Compensation
	case in.Kind == fence.Clear:
		rule.Delay = t.Append
	case in.Kind == fence.Resume && design.Compensation != fence.CompensateWithSeal: // a seal waits for its outside call
		rule.Delay, rule.Timer = t.Compensation, in.Gen
	case in.Gen == fence.Generation{}: // a flush, or a background job
		rule.Delay, rule.Chance = t.Flush, 1
	default: // a running call goes on
		rule.Delay, rule.Timer = t.Append, in.Gen
	}
	return rule
}

func (t Timing) link(from, to string) timed.Delay {
	return cmp.Or(map[[2]string]timed.Delay{
		{fence.Planner, fence.Log}:  t.Links.PlannerToLog,
		{fence.Log, fence.Planner}:  t.Links.LogToPlanner,
		{fence.Planner, fence.Lane}: t.Links.PlannerToLane,
		{fence.Lane, fence.Server}:  t.Links.LaneToServer,
		{fence.Server, fence.Lane}:  t.Links.ServerToLane,
		{fence.Lane, fence.Log}:     t.Links.LaneToLog,
	}[[2]string{from, to}], t.Network)
}

func (m Mix) weight(answer fence.Answer) float64 {
	return map[fence.Answer]float64{
		fence.Yes: m.Yes, fence.No: m.No, fence.Unknown: m.Unknown, fence.Misstamped: m.Misstamped, fence.Rogue: m.Rogue,
	}[answer]
}
