package store

import (
	"slices"
	"time"

	"github.com/fencesim/fencesim/internal/gate/store/rename"
)

// Some processes keep the real clock, as a gate that does not name clock does. The proxy then translates between that and the
// stores' clock: a time that the process sends as 30 s from now is stored as 30 s from the stores' now,
// and the other way round. Times in a form that is not recognized stay as they are.
const (
	// realGrain is what such a process's spans and jumps are rounded to. Real time runs on between its
	// reading of the clock and ours, and that must not show.
	realGrain = 5 * time.Second
	// slack is how much older a time looks to it. A threshold is then passed by a jump of just its length,
	// even if it is compared in whole seconds.
	slack = time.Second
	// maxDrift is how much real time may add to that.
	maxDrift = 2 * time.Second
)

// A skew is what has been translated for a process since it was last idle. A time that a call sends
// again, or sends back, must be the same one.
type skew struct {
	// anchor is a moment on both clocks, which keeps the times that the process is given in order.
	anchor pair
	pairs  []pair
	// current is where the pairs since the last jump begin. The earlier ones now look older.
	current int
}

// A pair is one time, by the process's own clock and by that of the stores.
type pair struct{ own, stored time.Time }

// realNow has no monotonic reading, like the times that it is compared with.
func realNow() time.Time { return time.Now().Round(0) }

func (s *skew) forget() { *s = skew{} }

func (s *skew) jump() {
	if len(s.pairs) > 0 {
		time.Sleep(time.Millisecond) // The next reading must differ from those before the jump.
	}
	s.anchor = pair{}
	s.current = len(s.pairs)
}

// stored translates a time that the process has sent.
func (s *skew) stored(own time.Time, precision time.Duration, storesNow time.Time) time.Time {
	if i := slices.IndexFunc(s.pairs, func(p pair) bool { return p.own.Equal(own) }); i >= 0 {
		return s.pairs[i].stored
	}
	// The process may have rounded it up to a millisecond. The microseconds keep two readings apart.
	ahead := own.Add(-time.Millisecond).Sub(realNow())
	rounded := ahead.Truncate(realGrain)
	if rounded < ahead {
		rounded += realGrain
	}
	stored := storesNow.Add(rounded + time.Duration(len(s.pairs)%999+1)*time.Microsecond).Truncate(precision)
	if precision < time.Second { // A whole second may be read both before a jump and after it.
		s.pairs = append(s.pairs, pair{own, stored})
	}
	return stored
}

// own translates a time that the process is to get.
func (s *skew) own(stored time.Time, precision time.Duration, storesNow time.Time) time.Time {
	if realNow().Sub(s.anchor.own) > maxDrift {
		s.anchor = pair{realNow(), storesNow}
	}
	own := s.anchor.own.Add(stored.Sub(s.anchor.stored) - slack)
	if i := slices.IndexFunc(s.pairs[s.current:], func(p pair) bool { return p.stored.Equal(stored) }); i >= 0 {
		own = s.pairs[s.current+i].own
	}
	own = own.Truncate(precision)
	for slices.ContainsFunc(s.pairs, func(p pair) bool { return p.own.Equal(own) && !p.stored.Equal(stored) }) {
		own = own.Add(-precision)
	}
	if !slices.Contains(s.pairs, pair{own, stored}) {
		s.pairs = append(s.pairs, pair{own, stored})
	}
	return own
}

// translates returns the statement if its times must be translated.
func (w *world) translates(in *instance, statement Statement) (Valued, bool) {
	valued, is := statement.(Valued)
	return valued, is && in.keepsRealClock
}

// toStores returns the change that a process's values need on their way to a store.
func (w *world) toStores(in *instance) func(string) string {
	return func(text string) string {
		return rename.Retime(text, realNow(), func(own time.Time, precision time.Duration) time.Time {
			in.readClock = true
			return in.skew.stored(own, precision, w.clock.now())
		})
	}
}

// fromStores returns the change that values need on their way to a process, which may compare them with its clock.
func (w *world) fromStores(in *instance) func(string) string {
	return func(text string) string {
		return rename.Retime(text, w.clock.now(), func(stored time.Time, precision time.Duration) time.Time {
			in.readClock = true
			return in.skew.own(stored, precision, w.clock.now())
		})
	}
}

// hideRealTimes makes the times in the memory of such a process all the same, since no jump reaches them.
func (w *world) hideRealTimes(in *instance, memory string) string {
	hidden := rename.Retime(memory, realNow(), func(time.Time, time.Duration) time.Time { return StartTime() })
	if hidden != memory && in.fresh != "" && w.names.Mask(hidden) != w.names.Mask(in.fresh) {
		w.miss("the gate keeps a time in its memory, where time cannot pass for it; keep it in the store, or give the gate a dump without it if it decides nothing")
	}
	return hidden
}
