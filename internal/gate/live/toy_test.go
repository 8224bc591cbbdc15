package live

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/explicit"
)

// An instruction is one line of a toy gate's label or seal.
type instruction int

const (
	pause     instruction = iota
	load                  // copies the record into the call's memory
	maybeSkip             // leaves it to the search whether the next line runs
	lock
	unlock
	refuse    // ends a label whose copy is not open, or has an auth
	authorize // writes one auth more than the copy has
	shut      // seals the record

	skipIfWaited // skips a line if the call was blocked, which its state does not tell

	glance      // reads the clock, and pauses if that is all that the step has done
	stamp       // writes the time that the call has read
	skipIfYoung // skips a line unless the copy's stamp is a minute older than that time
	skipIfEarly // skips a line unless that time is a minute after the start
	markStale
	skipIfFresh // skips a line unless the copy is marked as stale
	restore     // writes the copy back
)

var (
	soundLabel = []instruction{load, refuse, pause, load, refuse, authorize}
	racyLabel  = []instruction{load, refuse, pause, authorize}
	soundSeal  = []instruction{shut, load}
)

// start is where the clock begins, so that a stamp of 0 is none.
const start = time.Hour

// telling is what a toy says of a call that pauses.
type telling int

const (
	tellsNothing telling = iota
	tellsSaw
	tellsState
	tellsByTurns
)

type record struct {
	status string
	auths  int
}

// An age is what time has left on a record.
type age struct {
	stamped time.Duration
	stale   bool
}

type toyCall struct {
	Request
	line   int
	copy   record
	age    age
	now    time.Duration
	waited bool
}

// A toy is a driver of a gate with one generation, whose calls are small programs.
type toy struct {
	label, seal []instruction
	// A toy with a job has a clock. With plain, it does not say which of its pauses are only glances.
	job   []instruction
	plain bool
	tells telling
	// intercept, if set, may answer in the gate's place.
	intercept func(t *toy, r Request, ahead bool) (Response, bool)
	// histories are what is played on it after a search.
	histories [][]fence.Turn

	record
	age
	now    time.Duration
	locked bool
	calls  map[int]*toyCall
	// requests counts them by op, and busiest is the most calls that were unfinished at once.
	requests map[Op]int
	busiest  int
}

func (t *toy) Exchange(requests []Request, ahead bool) (responses []Response, _ error) {
	for _, r := range requests {
		t.requests[r.Op]++
		response, intercepted := Response{}, false
		if t.intercept != nil {
			response, intercepted = t.intercept(t, r, ahead)
		}
		if !intercepted {
			response = t.answer(r)
		}
		responses = append(responses, response)
		if response.Error != "" {
			break
		}
	}
	return responses, nil
}

func (*toy) Close() {}

func (t *toy) answer(r Request) Response {
	switch r.Op {
	case Reset:
		t.record = record{status: "absent"}
		t.age = age{}
		t.now = start
		fallthrough
	case Restart:
		t.calls = map[int]*toyCall{}
		t.locked = false
		if t.job != nil {
			return Response{Can: CanClock}
		}
	case Advance:
		t.now += time.Duration(r.Millis) * time.Millisecond
	case Read:
		return Response{Status: t.status, Auths: Count{t.auths, true}}
	case Dump:
		return Response{State: strconv.Quote(fmt.Sprintf("%v %v %v <time+%v>", t.record, t.locked, t.stale, t.stamped))}
	case Open:
		if t.status == "absent" {
			t.status = "open"
		}
	case Resume:
		c := t.calls[r.Call]
		c.line += r.Choice
		return t.run(c)
	default:
		if r.Op == Background && t.job == nil {
			return Response{Unsupported: true}
		}
		t.calls[r.Call] = &toyCall{Request: r}
		t.busiest = max(t.busiest, len(t.calls))
		return t.run(t.calls[r.Call])
	}
	return Response{}
}

func (t *toy) run(c *toyCall) (response Response) {
	program := map[Op][]instruction{Label: t.label, Seal: t.seal, Background: t.job}[c.Op]
	result, saw, first := "accept", "nothing", c.line
	for c.line < len(program) && !response.running() {
		line := program[c.line]
		c.line++
		switch line {
		case pause:
			response.Paused = true
		case maybeSkip:
			response = Response{Paused: true, Choices: 2}
		case load:
			c.copy = t.record
			c.age = t.age
			saw += fmt.Sprint(t.record)
			response.Traffic += fmt.Sprint(t.record, t.age)
		case lock:
			saw += fmt.Sprint(t.locked)
			response.Traffic += fmt.Sprint(t.locked)
			if t.locked {
				c.line--
				response.Blocked = true
				c.waited = true
			}
			response.Forgot = c.waited && !t.locked
			t.locked = true
		case unlock:
			t.locked = false
		case refuse:
			if c.copy != (record{"open", 0}) || c.Label != "yes" {
				result = "reject"
				c.line = len(program)
				t.locked = t.locked && !slices.Contains(program, lock)
			}
		case authorize:
			t.auths = c.copy.auths + 1
		case shut:
			t.status = "sealed"
		case glance:
			c.now = t.now
			response.Clock = true
			response.Paused = c.line == first+1
			response.Glanced = response.Paused && !t.plain
		case stamp:
			t.stamped = c.now
			response.Traffic += c.now.String()
		case markStale:
			t.stale = true
		case restore:
			t.record = c.copy
			response.Did = "writes its copy back"
		}
		skips := map[instruction]bool{
			skipIfYoung: c.age.stamped == 0 || c.now-c.age.stamped < time.Minute, skipIfEarly: c.now < start+time.Minute, skipIfFresh: !c.age.stale, skipIfWaited: c.waited,
		}
		if skips[line] {
			c.line++
		}
	}
	switch {
	case !response.running():
		delete(t.calls, c.Call)
		switch c.Op {
		case Seal:
			response.Auths = Count{c.copy.auths, true}
		case Label:
			response.Result = result
		}
	case t.tells == tellsSaw:
		response.Saw = saw
	case t.tells == tellsState, t.tells == tellsByTurns && c.line%2 == 1:
		response.State = fmt.Sprint(c.line, c.copy, c.age, c.now)
	}
	return response
}

// twoLabels is one generation with a retry, so two labels and a seal can overlap.
func twoLabels() fence.Config {
	return fence.Config{
		Design: fence.Default().Design,
		Bounds: fence.Bounds{Attempts: 1, Generations: 1, Retries: 1, Answers: []fence.Answer{fence.Yes}},
	}
}

// A finding is what a search made of a toy.
type finding struct {
	broken    []string
	histories string
	gaps      string
	nodes     int
	err       error
}

func (t *toy) search(test testing.TB, config fence.Config, purpose fence.Purpose, effort Effort) (f finding) {
	t.requests = map[Op]int{}
	supply := &Supply{Effort: effort, Start: func(fence.Config) Driver { return t }}
	defer supply.Close()
	for {
		f = t.searchOnce(test, config, purpose, supply)
		if !errors.Is(f.err, errThresholds) {
			return f
		}
	}
}

func (t *toy) searchOnce(test testing.TB, config fence.Config, purpose fence.Purpose, supply *Supply) (f finding) {
	system := fence.NewSystem(config, supply, purpose)
	table := system.Model().Table()
	var found sim.Result
	found, f.err = explicit.Engine{CountUpTo: explicit.Always}.Search(test.Context(), table, sim.Options{NoPaths: true})
	if f.err == nil {
		f.err = system.Gate.Verify(test.Context(), func(int) [][]fence.Turn { return t.histories })
	}
	if found.Counts != nil {
		f.histories = fmt.Sprint(found.Counts.Histories)
	}
	for i := range (found.Marks & table.Breakable()).All() {
		f.broken = append(f.broken, table.Properties[i].Name)
	}
	if gaps := append(system.Gate.Gaps(), fence.AccountFor(table, found.Marks, fence.TheGate).Gaps...); len(gaps) > 0 {
		f.gaps = fmt.Sprint(gaps)
	}
	f.nodes = len(system.Gate.(*Gate).nodes)
	return f
}
