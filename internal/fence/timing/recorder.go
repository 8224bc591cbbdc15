package timing

import (
	"cmp"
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
	origin  time.Time
	lines   []line
	moments []moment
	running map[fence.Generation][]int // places in lines
	buffer  []byte
}

type line struct {
	op         string
	gen        fence.Generation
	fields     string // JSON members, each after a comma
	result     string // more of them
	began, end time.Time
}

// A moment is the start or the end of a line.
type moment struct {
	at   timed.Time
	line int
	end  bool
}

// NewRecorder returns a recorder whose clock starts in the year 2000.
func NewRecorder() *Recorder {
	return &Recorder{origin: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC), running: map[fence.Generation][]int{}}
}

func (r *Recorder) begin(l line, now timed.Time) {
	r.moments = append(r.moments, moment{at: now, line: len(r.lines)})
	r.lines = append(r.lines, l)
}

// stamp gives the lines their times. It parts equal ones by nanoseconds, which the virtual clock does not have.
func (r *Recorder) stamp() {
	slices.SortStableFunc(r.moments, func(a, b moment) int { return cmp.Compare(a.at, b.at) })
	latest := r.origin.Add(-1)
	for _, m := range r.moments {
		latest = latest.Add(1)
		if at := time.UnixMicro(r.origin.UnixMicro() + int64(m.at)).UTC(); at.After(latest) {
			latest = at
		}
		if m.end {
			r.lines[m.line].end = latest
		} else {
			r.lines[m.line].began = latest
		}
	}
	r.origin = latest.Truncate(time.Second).Add(time.Second)
}

// Watch is for timed.Plan.
func (r *Recorder) Watch(part *sim.Part, outcome *sim.Outcome) timed.Watcher {
	in, _ := outcome.Input.Value.(fence.Input)
	restarts := outcome.Input.Kind == sim.Restart && part == outcome.Input.To[0]
	return func(copy int, now timed.Time) {
		if restarts && copy == 0 {
			r.begin(line{op: "restart", fields: `,"node":"` + part.Node + `"`}, now)
		}
		for _, fact := range outcome.Facts {
			switch fact := fact.(type) {
			case linear.Event:
				g := fact.Partition.(fence.Generation)
				g.Attempt += copy
				r.call(g, fact, in.Kind == fence.RogueSeal, now)
			case fence.Touch:
				fact.Gen.Attempt += copy
				if fact.Before.Record != fact.After.Record {
					r.begin(line{op: "read", gen: fact.Gen, fields: `,"status":"` + fact.After.Status.String() +
						`","auths":` + strconv.Itoa(fact.After.Auths) + `,"compensations":` + strconv.Itoa(fact.After.Compensations)}, now)
				}
			}
		}
	}
}

const (
	rightHash = `,"hash":"e1"`
	unknown   = `,"unknown":true`
)

func (r *Recorder) call(g fence.Generation, event linear.Event, rogue bool, now timed.Time) {
	if event.Output != nil {
		place := r.running[g][event.Place]
		l := &r.lines[place]
		r.running[g] = slices.Delete(r.running[g], event.Place, event.Place+1)
		switch output := event.Output.(type) {
		case linear.Unknown:
			return
		case int:
			l.result = `,"auths":` + strconv.Itoa(output)
		case fence.Result:
			l.result = `,"result":"` + string(output) + `"`
		default:
			l.result = map[any]string{fence.Refusal: `,"declined":true`}[output]
		}
		r.moments = append(r.moments, moment{now, place, true})
		return
	}
	call := event.Input.(fence.Call)
	l := line{op: string(call.Kind), gen: g, result: unknown}
	switch {
	case rogue:
		l.fields = `,"by":"lane"`
	case call.Kind == fence.Open:
		l.fields = rightHash
	case call.Answer == fence.Misstamped:
		l.fields = `,"label":"yes","hash":"e2"`
	case call.Kind == fence.Label:
		l.fields = `,"label":"` + string(call.Answer) + `"` + rightHash
	case call.Kind != fence.Seal: // An audit has no use for an action.
		l.op = ""
	}
	r.running[g] = append(r.running[g], len(r.lines))
	r.begin(l, now)
}

// Write writes the history that has just ended, with its number in the name of each attempt.
func (r *Recorder) Write(w io.Writer, number int64) error {
	r.stamp()
	b := r.buffer[:0]
	for _, m := range r.moments {
		l := &r.lines[m.line]
		if m.end || l.op == "" {
			continue
		}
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
	r.moments = r.moments[:0]
	r.lines = r.lines[:0]
	r.buffer = b
	clear(r.running)
	_, err := w.Write(b)
	return err
}
