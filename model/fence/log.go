package fence

import (
	"slices"
	"strconv"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
)

// A Touch is the fact that a step of the log named a generation or changed its record.
type Touch struct {
	Gen           Generation
	Before, After Reading
	// Call is what the step was part of. It may name another generation, or none.
	Call Input
	// Arrived says that the call began in this step.
	Arrived bool
	// Alone says that no other call that names Gen is unfinished, and Sealing that a seal of Gen is,
	// or takes this step. Both are set only under a contract, or where a due depends on the calls.
	Alone, Sealing bool
	Reply          Reply
}

// Named says whether the step's call names the touched generation.
func (t Touch) Named() bool { return t.Call.Gen == t.Gen }

// logPart is the wiring around the gate for the generations of one scope.
type logPart struct {
	*System
	generations []Generation
}

func (s *System) log(generations []Generation) sim.Node[GateState, Input] {
	l := &logPart{s, generations}
	node := sim.Node[GateState, Input]{
		At:       s.address(Log, generations[0]),
		Start:    s.Gate.Empty(generations),
		Handle:   l.handle,
		Steps:    l.steps,
		Restart:  l.restart,
		Describe: l.describe,
	}
	if slices.Contains(s.Gate.Properties(), trueAtRest) {
		node.AtRest = l.judgeAtRest
	}
	// Only a gate of one part can keep a call waiting, and the engines are quicker with a part that never does.
	if s.Gate.Scope() == Everything {
		node.Ready = func(state GateState, in Input) bool { return l.admits(state) && !l.bars(state, in.Kind) }
	}
	return node
}

// admits says whether another call can start. Until it can, the log's messages stay in flight.
func (l *logPart) admits(state GateState) bool {
	load := l.Gate.Load(state)
	full := l.Bounds.Overlap > 0 && load.Unfinished >= l.Bounds.Overlap
	return !full && !load.Choosing
}

func (l *logPart) bars(state GateState, kind Kind) bool {
	if kind == Stray {
		kind = Label
	}
	return slices.Contains(l.Gate.Load(state).Barred, kind)
}

func (l *logPart) steps(state GateState) []sim.OwnStep[Input] {
	steps := l.withWaits(state, l.withDeadlines(l.Gate.Steps(state)))
	if !l.admits(state) {
		return slices.DeleteFunc(steps, func(step sim.OwnStep[Input]) bool { return step.Fault != "" && step.Fault != Timeouts })
	}
	for _, g := range l.generations {
		if l.Gate.Read(state, g).Status == StatusAbsent {
			steps = append(steps, sim.OwnStep[Input]{Input: Input{Kind: Stray, Gen: g}, Fault: Strays})
		}
	}
	return slices.DeleteFunc(steps, func(step sim.OwnStep[Input]) bool { return step.Fault != "" && l.bars(state, step.Input.Kind) })
}

func (l *logPart) handle(state GateState, in Input, out *effects) GateState {
	if in.Kind == RogueSeal && l.Design.Writers == WritersSplit {
		return state
	}
	if in.Kind == Ask {
		out.Send(Input{Kind: Act, Gen: in.Gen, Action: in.Action})
		return state
	}
	if in.Kind == Stray {
		in = Input{Kind: Label, Gen: in.Gen, Answer: Yes}
	}
	next, reply := l.Gate.Do(state, in)
	touch := Touch{Call: in, Arrived: in.Kind.IsCall(), Reply: reply}
	var running []Input
	if in.Kind != Flush {
		running = l.Gate.Running(state, in.Gen)
	}
	place := len(running)
	if in.Kind == Append || in.Kind == Resume || in.Kind == TimeOut {
		place = in.N
		touch.Call = running[place]
	}
	l.judgeTurn(in, touch, out)
	if reply.Skipped {
		return state
	}
	l.passOnTimers(touch, place, len(running), out)
	if in.Gen != (Generation{}) && touch.Call.Kind.IsCall() {
		if touch.Arrived {
			out.Note(callEvent(in, 0, nil))
		}
		if reply.Failed {
			out.Note(callEvent(touch.Call, place, linear.Unknown{}))
			out.Send(touch.Call)
		} else if reply.Returned() {
			out.Note(callEvent(touch.Call, place, reply.output(touch.Call)))
			l.answer(touch.Call, reply, l.Gate.Read(next, in.Gen).Record, out)
		}
	}
	l.noteTouches(state, next, touch, out)
	return next
}

// answer sends what the planner hears of a call that has returned.
func (l *logPart) answer(call Input, reply Reply, own Record, out *effects) {
	switch call.Kind {
	case Open:
		out.Send(Input{Kind: Opened, Gen: call.Gen})
	case Seal:
		if !reply.Declined {
			out.Send(Input{Kind: Sealed, Gen: call.Gen, N: reply.Auths})
		} else if l.Contract.Seal == SealMayDecline {
			out.Send(Input{Kind: Declined, Gen: call.Gen})
		}
	case Label:
		if l.Design.Seal == SealAfterLabel {
			out.Send(Input{Kind: Decided, Gen: call.Gen})
		}
		if l.Design.Advice == AdviseLateYes && call.Answer == Yes && reply.Result == Reject && own.Status == StatusSealed {
			out.Send(Input{Kind: LateYes, Gen: call.Gen})
		}
	}
}

func (l *logPart) restart(state GateState, out *effects) GateState {
	touch := Touch{Call: Input{Kind: Restart}}
	next, reply := l.Gate.Do(state, touch.Call)
	l.judgeTurn(touch.Call, Touch{Call: touch.Call, Reply: reply}, out)
	if !reply.Returned() {
		return state
	}
	for _, g := range l.generations {
		for place, call := range slices.Backward(l.Gate.Running(state, g)) {
			out.Note(callEvent(call, place, linear.Unknown{}))
			out.Reach(LogRestartInFlight)
			if call.Kind != Label && call.Kind != Act {
				out.Send(call)
			}
		}
	}
	l.noteTouches(state, next, touch, out)
	return next
}

func (l *logPart) noteTouches(before, after GateState, touch Touch, out *effects) {
	l.judgeInvariant(before, after, out)
	for _, g := range l.generations {
		touch.Gen = g
		if !l.Contract.IsZero() || touch.Reply.Live && touch.Named() && l.dues.followsCalls(g) {
			touch.Alone, touch.Sealing = l.company(before, touch)
		}
		touch.Before = l.Gate.Read(before, g)
		touch.After = l.Gate.Read(after, g)
		if touch.Named() || touch.Before != touch.After {
			out.Note(touch)
			witnessShown(touch.After, out)
		}
		if touch.Named() && touch.Arrived && touch.Call.Answer == Yes && touch.Before.Status == StatusSealed && touch.Before.Auths > 0 {
			out.Note(cue{g, yesRepeated})
		}
	}
}

// company returns Alone and Sealing for a touch.
func (l *logPart) company(before GateState, touch Touch) (alone, sealing bool) {
	calls := slices.Clone(l.Gate.Running(before, touch.Gen))
	if touch.Named() && touch.Arrived {
		calls = append(calls, touch.Call)
	}
	alone = len(calls) == 0 || len(calls) == 1 && touch.Named()
	return alone, slices.ContainsFunc(calls, func(call Input) bool { return call.Kind == Seal || call.Kind == RogueSeal })
}

// CompensationsField names a record's count of compensations in a trace.
const CompensationsField = "compensations"

func (l *logPart) describe(state GateState) (fields []sim.Field) {
	for _, g := range l.generations {
		record := l.Gate.Read(state, g)
		for _, field := range append([]sim.Field{
			{Name: "status", Value: record.Status.String()},
			{Name: "auths", Value: strconv.Itoa(record.Auths)},
			{Name: CompensationsField, Value: strconv.Itoa(record.Compensations)},
			{Name: "pending", Value: strconv.Itoa(len(l.Gate.Running(state, g)))},
		}, l.Gate.Describe(state, g)...) {
			fields = append(fields, sim.Field{Group: l.Bounds.GenerationName(g), Name: field.Name, Value: field.Value})
		}
	}
	return fields
}

// Returns words what a label or a seal returned in the step that noted these facts, if anything.
func Returns(facts []any) string {
	for _, fact := range facts {
		touch, ok := fact.(Touch)
		switch {
		case !ok || !touch.Named() || !touch.Reply.Returned():
		case touch.Reply.Declined:
			return Refusal
		case touch.answersSeal():
			return strconv.Itoa(touch.Reply.Auths)
		case touch.Reply.Why != "":
			return string(touch.Reply.Result) + " (" + touch.Reply.Why + ")"
		default:
			return string(touch.Reply.Result)
		}
	}
	return ""
}
