package timing

import (
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
	"github.com/fencesim/fencesim/sim/timed"
)

// A Recorder writes histories one after another, as the log of a real system that audit reads.
// A read follows every change of a record. No two times are equal, so the log shows the order of all steps.
type Recorder struct {
	origin, latest time.Time
	lines          []line
	running        map[fence.Generation][]int // places in lines
	buffer         []byte
}

type line struct {
	op         string
	gen        fence.Generation
	fields     string // JSON members, each after a comma
	result     string // more of them
	began, end time.Time
}

// NewRecorder returns a recorder whose clock starts in the year 2000.
func NewRecorder() *Recorder {
	origin := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	return &Recorder{origin: origin, latest: origin.Add(-1), running: map[fence.Generation][]int{}}
}

// tick moves a time on by nanoseconds, which the virtual clock does not have, until it is the latest.
func (r *Recorder) tick(now timed.Time) time.Time {
	r.latest = r.latest.Add(1)
	if at := time.UnixMicro(r.origin.UnixMicro() + int64(now)).UTC(); at.After(r.latest) {
		r.latest = at
	}
	return r.latest
}

// Watch is for timed.Plan.
func (r *Recorder) Watch(part *sim.Part, outcome *sim.Outcome) timed.Watcher {
	in, _ := outcome.Input.Value.(fence.Input)
	restarts := outcome.Input.Kind == sim.Restart && part == outcome.Input.To[0]
	return func(copy int, now timed.Time) {
		if restarts && copy == 0 {
			r.lines = append(r.lines, line{op: "restart", fields: `,"node":"` + part.Node + `"`, began: r.tick(now)})
		}
		for _, fact := range outcome.Facts {
			switch fact := fact.(type) {
			case linear.Event:
				g := fact.Partition.(fence.Generation)
				g.Attempt += copy
				r.call(g, fact, in.Kind == fence.RogueSeal, r.tick(now))
			case fence.Touch:
				if fact.Gen.Attempt += copy; fact.Before.Record != fact.After.Record {
					r.lines = append(r.lines, line{op: "read", gen: fact.Gen, began: r.tick(now), fields: `,"status":"` + fact.After.Status.String() +
						`","auths":` + strconv.Itoa(fact.After.Auths) + `,"compensations":` + strconv.Itoa(fact.After.Compensations)})
				}
			}
		}
	}
}

const (
	rightHash = `,"hash":"e1"`
	unknown   = `,"unknown":true`
)

func (r *Recorder) call(g fence.Generation, event linear.Event, rogue bool, at time.Time) {
	if event.Output != nil {
		l := &r.lines[r.running[g][event.Place]]
		r.running[g] = slices.Delete(r.running[g], event.Place, event.Place+1)
		switch output := event.Output.(type) {
		case linear.Unknown:
			return
		case int:
			l.result = `,"auths":` + strconv.Itoa(output)
		case fence.Result:
			l.result = `,"result":"` + string(output) + `"`
		default:
			l.result = ""
		}
		l.end = at
		return
	}
	call := event.Input.(fence.Call)
	l := line{op: string(call.Kind), gen: g, result: unknown, began: at}
	switch {
	case rogue:
		l.fields = `,"by":"lane"`
	case call.Kind == fence.Open:
		l.fields = rightHash
	case call.Answer == fence.Misstamped:
		l.fields = `,"label":"yes","hash":"e2"`
	case call.Kind == fence.Label:
		l.fields = `,"label":"` + string(call.Answer) + `"` + rightHash
	}
	r.running[g] = append(r.running[g], len(r.lines))
	r.lines = append(r.lines, l)
}

// Write writes the history that has just ended, with its number in the name of each attempt.
func (r *Recorder) Write(w io.Writer, number int64) error {
	b := r.buffer[:0]
	for _, l := range r.lines {
		b = append(append(append(b, `{"op":"`...), l.op...), '"')
		if l.gen.Number > 0 {
			b = strconv.AppendInt(append(b, `,"attempt":"h`...), number, 10)
			b = strconv.AppendInt(append(b, ".a"...), int64(l.gen.Attempt), 10)
			b = strconv.AppendInt(append(b, `","generation":`...), int64(l.gen.Number), 10)
		}
		b = l.began.AppendFormat(append(append(append(b, l.fields...), l.result...), `,"time":"`...), time.RFC3339Nano)
		if !l.end.IsZero() {
			b = l.end.AppendFormat(append(b, `","end":"`...), time.RFC3339Nano)
		}
		b = append(b, "\"}\n"...)
	}
	r.origin, r.lines, r.buffer = r.latest.Truncate(time.Second).Add(time.Second), r.lines[:0], b
	clear(r.running)
	_, err := w.Write(b)
	return err
}
