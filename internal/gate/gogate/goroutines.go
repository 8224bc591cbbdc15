package gogate

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/fencesim/fencesim/internal/gate/gogate/bubble"
	"github.com/fencesim/fencesim/internal/gate/live"
)

// A gate may have goroutines of its own, such as a janitor or the helpers that a call waits for. After each
// step they run until they block. That is only one of the orders in which they could run, so work that a
// call leaves to them makes a pass inconclusive. To tell that work from the call's own, such a gate runs
// on one processor.

const (
	// probation is how many steps of any gate run on one processor, where no goroutine can end unseen.
	probation = 300
	// maxLeft limits the goroutines that old gates may leave blocked. Each takes a few kilobytes.
	maxLeft = 300_000
)

var (
	errWoken = errors.New("a call that waited for a channel or a sync.Cond was woken by another, and changed the gate in that one's step; " +
		"call gate.Pause(ctx) right after the wait, or use a gate.Mutex")
	errSurvivor = errors.New("a call that a restart had cut off was woken by a channel or a sync.Cond; make new ones in Restart")
	errLeak     = fmt.Errorf("the gates that were made have left over %d goroutines; end them in a Close method, or lower the bounds", maxLeft)
)

// crowd is what an instance knows of the goroutines that it has not started itself.
type crowd struct {
	// crowded says that there has been one.
	crowded bool
	// others is the goroutines of the bubble that are not the present gate's.
	others int
	// atFirst is how many the first gate has started, before the bubble.
	atFirst int
	steps   int
	// history is the requests since the reset, and rerunning says that they are being taken again.
	history   []live.Request
	rerunning bool
	// outlived says that a goroutine has ended after the last step's call.
	outlived bool
}

// goroutines counts those of the present gate.
func (in *instance) goroutines() int {
	all, _ := in.bubble.Goroutines()
	return all - in.others
}

// notice says whether the gate has ever had a goroutine of its own.
func (in *instance) notice() bool {
	if !in.crowded && in.goroutines() > 0 {
		in.crowded = true
		in.processor.narrow()
		bubble.StopFinalizers()
	}
	return in.crowded
}

// settle waits until every other goroutine is blocked.
func (in *instance) settle() {
	in.bubble.SkipNaps(bubble.Timer{})
	<-in.bubble.Stalls()
	in.bubble.SkipNaps(in.sleep)
}

// afterStep lets what a call's step has set going come to rest, and finds out whether that did any work.
// Before is how many goroutines the gate had until then.
func (in *instance) afterStep(c *Call, before int) error {
	in.steps++
	wasWatched := in.crowded || in.steps < probation
	asleep := slices.DeleteFunc(slices.Concat(in.stalled, in.cutOff), func(other *Call) bool { return !other.stalled || other.woken() })
	if len(asleep) > 0 { // A later step may wake one.
		in.processor.narrow()
	} else if in.steps == probation && !in.crowded {
		in.processor.widen()
	}
	if !in.notice() && len(asleep) == 0 {
		in.noteAlarms(c, false)
		return nil
	}

	started := in.goroutines()
	changed := false
	if _, running := in.bubble.Goroutines(); running > 1 && (wasWatched || len(asleep) > 0) && !c.stalled && (in.gap == "" || len(asleep) > 0) {
		changed = in.changesWhileSettling(c.request)
	} else {
		in.settle()
	}
	in.noteAlarms(c, in.goroutines() > before)
	in.outlived = in.goroutines() < started

	woken := slices.IndexFunc(asleep, (*Call).woken)
	switch {
	case woken >= 0 && slices.Contains(in.cutOff, asleep[woken]):
		return errSurvivor
	case woken >= 0 && changed:
		return errWoken
	case in.gap != "" || in.rerunning:
	case changed || (in.outlived || in.crowded && !wasWatched) && in.outlivesAgain():
		in.gap = leavesWork(c.request.Op)
	}
	return nil
}

func leavesWork(op live.Op) string {
	return fmt.Sprintf("%s leaves work to a goroutine that it does not wait for, which fencesim cannot order; wait for it, or do that work in Background", op)
}

// changesWhileSettling says whether the goroutines that have yet to run change the gate.
func (in *instance) changesWhileSettling(r live.Request) bool {
	before := in.picture(r)
	in.settle()
	return before != in.picture(r)
}

// picture is what the work of a goroutine could change. It leaves out the error of a lock that one holds.
func (in *instance) picture(r live.Request) string {
	dump, _ := in.dumpFields()
	if r.Attempt == "" {
		return dump
	}
	record, _ := read(in.outside, in.gate, r)
	return dump + record.String()
}

// outlivesAgain takes the history once more. A helper that its call has waited for also seems to
// outlive it, if it is preempted just before its end.
func (in *instance) outlivesAgain() bool {
	in.rerunning = true
	defer func() { in.rerunning = false }()
	for _, r := range slices.Clone(in.history) {
		_, _ = in.answer(r) // Any fault in this shows in the requests that follow.
	}
	return in.outlived
}

// dismiss ends the goroutines of the old gate as far as it can, and puts the clock back.
func (in *instance) dismiss() error {
	if in.goroutines() > 0 {
		closeGate(in.gate)
	}
	in.loan.end()
	// Whoever sleeps is woken, so that it can end. A janitor only goes back to sleep.
	for round := 0; round < 2 && (in.goroutines() > 0 || len(in.cutOff) > 0); round++ {
		in.settle()
		for _, timer := range in.bubble.Timers() {
			if !timer.RunsFunction() && timer.Deadline() != 0 {
				in.bubble.Fire(timer)
				in.settle()
			}
		}
		in.unwind()
	}
	in.cutOff = in.cutOff[:0]
	in.alarms = in.alarms[:0]
	in.bubble.Rewind()
	in.others += in.goroutines()
	if in.others > maxLeft {
		return errLeak
	}
	return nil
}

func closeGate(g any) {
	switch closer := g.(type) {
	case io.Closer:
		closer.Close()
	case interface{ Close() }:
		closer.Close()
	}
}
