package live

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
)

// jumps is what the gates of one supply have learned of its clock.
type jumps struct {
	// overflow is set once the thresholds are too many.
	overflow atomic.Pointer[verdict.Gap]

	mu                  sync.Mutex
	thresholds, offered []time.Duration
	declined            bool
	// seconds has the jumps that are only offered after one of a certain length. It is replaced, never changed.
	seconds map[time.Duration][]time.Duration
	// added is how many jumps a history gets beyond the usual, by its number of generations.
	added map[int]int
	// noted has each kind of step that has been tried after every span, and each effect that time has had.
	noted map[string]bool
}

func (j *jumps) add(spans ...time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.thresholds = distinct(slices.Concat(j.thresholds, spans))
}

func (j *jumps) known() []time.Duration {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.thresholds
}

func (j *jumps) addSeconds(first time.Duration, spans []time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	seconds := map[time.Duration][]time.Duration{}
	maps.Copy(seconds, j.seconds)
	seconds[first] = distinct(slices.Concat(seconds[first], spans))
	j.seconds = seconds
}

func (j *jumps) knownSeconds() map[time.Duration][]time.Duration {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.seconds
}

func (j *jumps) offer(span time.Duration, declined bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.declined = j.declined || declined
	if !slices.Contains(j.offered, span) {
		j.offered = append(j.offered, span)
	}
}

// note says whether any of these is new.
func (j *jumps) note(all ...string) (isNew bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.noted == nil {
		j.noted = map[string]bool{}
	}
	for _, one := range all {
		isNew = isNew || !j.noted[one]
		j.noted[one] = true
	}
	return isNew
}

// hasNew is note that notes nothing.
func (j *jumps) hasNew(all []string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.ContainsFunc(all, func(one string) bool { return !j.noted[one] })
}

func (j *jumps) allowAnother(b fence.Bounds) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.added == nil {
		j.added = map[int]int{}
	}
	j.added[b.Attempts*b.Generations]++
}

// AddJumps implements fence.Supply.
func (s *Supply) AddJumps(spans ...time.Duration) { s.jumps.add(spans...) }

// Jumps implements fence.Supply.
func (s *Supply) Jumps(b fence.Bounds) fence.Jumps {
	j := &s.jumps
	j.mu.Lock()
	defer j.mu.Unlock()
	covered := fence.Jumps{Spans: distinct(j.offered), Most: b.UsualJumps(), Declined: j.declined}
	if b.Jumps == 0 && s.Effort.SparesReads && b.MaxDelay == fence.NoLimit { // On a store, a second must first show a new effect.
		covered.Most = 1
	}
	if b.Jumps == 0 {
		covered.Most += j.added[b.Attempts*b.Generations]
	}
	return covered
}

// Scripted implements fence.Supply.
func (s *Supply) Scripted(spans []time.Duration) fence.Supply { return scripted{s, spans} }

type scripted struct {
	*Supply
	spans []time.Duration
}

func (s scripted) Gate(config fence.Config, purpose fence.Purpose) fence.Gate {
	g := s.Supply.Gate(config, purpose).(*Gate)
	g.script = &s.spans
	return g
}

// missesJumps says that the supply knows of jumps which this gate's search did not make.
func (g *Gate) missesJumps() bool {
	j := &g.supply.jumps
	knows := slices.Equal(g.thresholds, j.known()) && maps.EqualFunc(g.seconds, j.knownSeconds(), slices.Equal)
	return !knows || g.mostJumps != g.supply.Jumps(g.config.Bounds).Most
}

func distinct(spans []time.Duration) []time.Duration {
	return slices.Compact(slices.Sorted(slices.Values(spans)))
}
