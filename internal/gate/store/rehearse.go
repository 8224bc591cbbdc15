package store

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/gate/live"
)

// A process on the real clock may use it in ways that no translation reaches: it may make a date or the
// number of the hour of it, set a timer, or keep a reading while a statement stalls. To notice those, its usual
// calls are rehearsed alone, on a clock that can be moved. With a jump before each call and each statement
// in turn, they must go alike whether that clock jumps too or the jump is only translated.

// rehearsedJump is nearly the longest, and changes every unit of a date.
const rehearsedJump = 330*24*time.Hour + 5*time.Hour + 7*time.Minute + 10*time.Second

const orState = "; if its own clock decides nothing, state that with fencetest.RealClock()"

// A Rehearser is a process that keeps the real clock, unless it is told to rehearse before its first request.
type Rehearser interface {
	// Rehearse has its clock stand at a time. Each call then runs to its end, and an advance moves the
	// clock. If no call is running, that also runs each timer once.
	Rehearse(at time.Time)
}

// A cue is where the clock jumps in a rehearsal: before its last call begins, or before a statement of that, from 1.
type cue struct {
	calls     []live.Request
	statement int
}

// rehearse returns a gap if the process has a use of its clock that no jump reaches.
func (w *world) rehearse() (gap string, err error) {
	if _, can := w.reader.process.(Rehearser); !can {
		return "", nil
	}
	calls := live.UsualCalls(unusedAttempt, strings.Fields(w.named.Actions))
	calls = append(calls, live.Request{Op: live.Read, Attempt: calls[0].Attempt, Generation: calls[0].Generation})
	for i := range calls {
		for at, more := (cue{calls: calls[:i+1]}), true; more; at.statement++ {
			gap, more, err = w.compareAt(at)
			if isBreakdown(err) {
				return fmt.Sprintf("the gate's own use of its clock is not covered, as it could not be rehearsed on one that moves (%v)%s", err, orState), nil
			}
			if err != nil {
				return "", err
			}
			if gap != "" {
				return gap + orState, nil
			}
		}
	}
	return "", nil
}

// compareAt rehearses one cue both ways. More says that the call has a further statement.
func (w *world) compareAt(at cue) (gap string, more bool, err error) {
	translated, moved := rehearsal{world: w, cue: at}, rehearsal{world: w, cue: at, moves: true}
	for _, r := range []*rehearsal{&translated, &moved} {
		if err := w.within(startUp*w.Patience, r.play); err != nil {
			return "", false, err
		}
	}
	line := firstDifference(moved.lines, translated.lines)
	switch call := at.calls[len(at.calls)-1].Op; {
	case line == "":
	case at.statement == 0:
		gap = fmt.Sprintf("the gate has a timer, or makes a date or a number of its own clock, and no jump reaches that in Go; "+
			"store whole times or let the store work them out, and run timed jobs from Background; a year later, this differs: %.200s", line)
	default:
		gap = fmt.Sprintf("%s keeps a reading of its own clock while a statement stalls, and no jump reaches that in Go; "+
			"read the clock just where it is used, or let the store compare; after a stall, this differs: %.200s", call, line)
	}
	return gap, at.statement < translated.statements, nil
}

// firstDifference returns a line that one list has more often than the other, or "".
func firstDifference(a, b []string) string {
	surplus := map[string]int{}
	for _, line := range a {
		surplus[line]++
	}
	for _, line := range b {
		surplus[line]--
	}
	for _, line := range slices.Concat(a, b) {
		if surplus[line] != 0 {
			return line
		}
	}
	return ""
}

// A rehearsal is one run of a cue's calls.
type rehearsal struct {
	*world
	cue
	// moves says that the clock of the process jumps too.
	moves bool
	in    *instance
	// statements counts those of the last call, once that has begun.
	statements int
	begun      bool
	// lines has all that was done, with the times left out.
	lines []string
}

// play takes an instance of its own, so that the gate shares no pool with one on the real clock.
func (r *rehearsal) play() (err error) {
	if err := r.restore(r.first, clock{}); err != nil {
		return err
	}
	r.in, err = r.launch()
	if err != nil {
		return err
	}
	defer r.dismiss(r.in)
	r.in.skew.rehearsedAt = time.Now().Round(0)
	r.in.process.(Rehearser).Rehearse(r.in.skew.rehearsedAt)

	requests := slices.Concat([]live.Request{{Op: live.Reset}}, r.cue.calls, []live.Request{{Op: live.Dump}})
	for i, request := range requests {
		isLast := i == len(r.cue.calls)
		if isLast && r.statement == 0 {
			if err := r.jump(r.runNoted); err != nil {
				return err
			}
		}
		r.begun = isLast
		r.in.skew.forget()
		response, err := r.send(request, r.runNoted)
		if err != nil {
			return err
		}
		if response.Error != "" { // Its words may hold an address.
			response.Error = "an error"
		}
		r.note(fmt.Sprint(request.Op, " ", response, " ", r.hideRealTimes(r.in, response.State)))
	}
	err = r.readData()
	r.note(r.data.facts...)
	return err
}

func (r *rehearsal) send(request live.Request, shared runner) (live.Response, error) {
	response, err := r.askAside(r.in, request, shared)
	r.in.reply = nil
	return response, err
}

func (r *rehearsal) jump(shared runner) error {
	if _, err := r.advance(rehearsedJump); err != nil {
		return err
	}
	r.in.skew.jump()
	if !r.moves {
		return nil
	}
	r.in.skew.rehearsedAt = r.in.skew.rehearsedAt.Add(rehearsedJump)
	_, err := r.send(live.Request{Op: live.Advance, Millis: rehearsedJump.Milliseconds()}, shared)
	return err
}

func (r *rehearsal) runNoted(l *link, statement Statement) (Result, error) {
	if r.begun {
		r.statements++
	}
	if r.begun && r.statements == r.statement {
		if err := r.jump(nil); err != nil {
			return Result{}, err
		}
	}
	result, err := r.runAside(l, statement)
	if !result.Prelude && !result.Opaque {
		r.note(strings.Join(strings.Fields(statement.String()), " "))
	}
	return result, err
}

// note leaves out the times, since a stamp that is a little older decides nothing by itself.
func (r *rehearsal) note(lines ...string) {
	for _, line := range lines {
		r.lines = append(r.lines, r.timeless(line))
	}
}
