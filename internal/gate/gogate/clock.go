package gogate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/gate/gogate/bubble"
	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/model/fence/gate"
)

const (
	// onTime is how many timers one jump fires at their own deadlines. The rest fire late, at its end, so a
	// ticker skips ticks as it does in a process that is held up.
	onTime = 8
	// madeUp is how many of those are made up for, to see whether that makes a difference.
	madeUp = 100_000
)

// An alarm is a pending timer of the gate.
type alarm struct {
	bubble.Timer
	// due is its deadline, even once the clock has passed that.
	due int64
	// owner is the call that set it. The timers of the gate itself, such as a janitor's, have none.
	owner *Call
}

// held says that the alarm may wake a stalled call, which must only go on in a step of its own.
func (a alarm) held() bool { return a.owner != nil && a.owner.stalled }

// polls says that the alarm is a nap of a call that polls, and so no deadline.
func (a alarm) polls() bool { return a.held() && a.owner.polls && a.IsSleepOf(a.owner.worker.sleep) }

func now() int64 { return time.Now().UnixNano() }

// noteAlarms brings the list up to date after a step, in the order of the deadlines. The step's call may be nil.
// Spawned says that the step has left a new goroutine.
func (in *instance) noteAlarms(c *Call, spawned bool) {
	timers := in.bubble.Timers()
	in.alarms = slices.DeleteFunc(in.alarms, func(a alarm) bool { return a.Deadline() == 0 })
	for _, timer := range timers {
		i := slices.IndexFunc(in.alarms, func(a alarm) bool { return a.Timer == timer })
		if i < 0 {
			noteOrigin(timer.Origin())
		}
		switch {
		case i < 0 && c != nil && (c.stalled || spawned || timer.RunsFunction()):
			in.alarms = append(in.alarms, alarm{timer, timer.Deadline(), c})
		case i < 0:
			in.alarms = append(in.alarms, alarm{timer, timer.Deadline(), nil})
		case in.alarms[i].due > now() || timer.Deadline() > now()+1:
			in.alarms[i].due = timer.Deadline()
		}
	}
	slices.SortStableFunc(in.alarms, func(a, b alarm) int { return cmp.Compare(a.due, b.due) })
}

// advance moves the clock, and runs each timer that is due until its work ends or blocks.
func (in *instance) advance(span time.Duration) (response live.Response) {
	end := now() + int64(span)
	next := func() int {
		return slices.IndexFunc(in.alarms, func(a alarm) bool { return a.due <= end && !a.held() })
	}
	// A timer has no call's context, so it would walk past a gate.Mutex. That of a running call is its timeout.
	intrudes := func(a alarm) bool { return a.due <= end && (a.owner == nil || a.owner.ended) }
	if len(in.locks) > 0 && slices.ContainsFunc(in.alarms, intrudes) {
		return live.Response{Unsupported: true}
	}
	for fired := 0; next() >= 0; fired++ {
		a := &in.alarms[next()]
		if fired < onTime {
			in.bubble.MoveTo(max(a.due, now()))
		} else {
			in.bubble.MoveTo(end)
			in.skippedTicks = in.skippedTicks || span == fence.LongWait
		}
		owner := a.owner // A timer that this one sets belongs to the same call.
		in.fire(a)
		in.settle()
		in.noteAlarms(owner, false)
		response.Did = "a timer runs"
	}
	in.bubble.MoveTo(end)
	return response
}

// findCountedTicks is for a gate that is about to be discarded. One that counts ticks, as a timing wheel does,
// would never reach its deadlines. So it gets the ticks that it has missed, once for an open record and once for a sealed one.
func (in *instance) findCountedTicks() (gap string) {
	skipped := in.skippedTicks
	in.skippedTicks = false
	if !skipped || len(in.calls) > 0 || len(in.history) < 2 || in.history[len(in.history)-1].Op != live.Advance {
		return ""
	}
	first := in.history[1]
	record, _ := read(in.outside, in.gate, first)
	if record.Status == string(gate.Absent) || in.madeUpFor[record.Status] {
		return ""
	}
	in.madeUpFor[record.Status] = true
	before := in.picture(first)
	for tick := 0; tick < madeUp && len(in.alarms) > 0; tick++ {
		in.fire(&in.alarms[tick%len(in.alarms)])
		in.settle()
		in.noteAlarms(nil, false)
		in.beats.Add(1)
	}
	if in.picture(first) == before {
		return ""
	}
	return fmt.Sprintf("the gate counts the ticks of a timer, and a jump of its clock skips all but %d; "+
		"leave the count out of the dump if it decides nothing, and otherwise give the timer a longer period for the check", onTime)
}

func (in *instance) fire(a *alarm) {
	in.bubble.Fire(a.Timer)
	a.due = now() + 1 // It is no longer overdue, should it be set again.
}

// wake fires the first timer that a stalled call has been kept waiting for, if there is one.
func (in *instance) wake(c *Call) bool {
	i := slices.IndexFunc(in.alarms, func(a alarm) bool { return a.owner == c && (a.due <= now() || a.polls()) })
	if i >= 0 {
		in.fire(&in.alarms[i])
	}
	return i >= 0
}

// stopAlarmsOfCalls does to timers what a crash does. Those of the gate itself would be set again.
func (in *instance) stopAlarmsOfCalls() {
	for _, a := range in.alarms {
		if a.owner != nil {
			in.bubble.Stop(a.Timer)
		}
	}
	in.noteAlarms(nil, false)
}

// withWaits adds to a dump the timers and the stalled calls, which no field of the gate shows.
func (in *instance) withWaits(state string) live.Response {
	var words []string
	var left []time.Duration
	for _, a := range in.alarms {
		span := time.Duration(a.due - now())
		if a.polls() || span > fence.Horizon {
			continue
		}
		if span > 0 {
			left = append(left, span)
		}
		word := fmt.Sprintf("due %d", time.Duration(a.due-bubble.Epoch.UnixNano()).Milliseconds())
		if a.owner != nil {
			word += fmt.Sprintf(" for %s, which %s", a.owner.request, a.owner.said)
		}
		words = append(words, word)
	}
	words = fewOfAKind(words)
	// A channel serves those who wait for it in their order.
	for _, c := range in.stalled {
		words = append(words, fmt.Sprintf("%s waits, and is woken: %t", c.request, c.woken()))
	}
	return withUnfinished(state, words, left)
}

// fewOfAKind sorts the words for some timers. Two of a kind stand for any more, or the dump would never repeat.
func fewOfAKind(words []string) []string {
	slices.Sort(words)
	for i := len(words) - 1; i >= 2; i-- {
		if words[i] == words[i-2] {
			words = slices.Delete(words, i, i+1)
		}
	}
	return words
}

// withUnfinished returns a dump with the words for what waits, and the time that is left to each timer.
func withUnfinished(state string, words []string, left []time.Duration) live.Response {
	if words == nil {
		return live.Response{State: state}
	}
	return live.Response{
		State:  fmt.Sprintf(`{"memory":%s,%q:%q}`, state, live.UnfinishedKey, strings.Join(words, "; ")),
		Timers: live.JoinTimers(left),
	}
}
