package live

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
)

// An offer is the jumps that a search makes. Its parts are replaced, never changed.
type offer struct {
	// thresholds are offered in every state, and seconds only after a jump of a certain length.
	thresholds []time.Duration
	seconds    map[time.Duration][]time.Duration
	// mostJumps is how many a history has.
	mostJumps int
	// heeders are the kinds of call that go otherwise once time has passed.
	heeders []fence.Kind
	// mindsDate says that a jump may matter even where nothing can grow old.
	mindsDate bool
}

// jumps is what the gates of one supply have learned of its clock.
type jumps struct {
	// overflow is set once the thresholds are too many.
	overflow atomic.Pointer[verdict.Gap]

	mu      sync.Mutex
	offer   offer
	covered map[size]*fence.Jumps
	// noted has each kind of step that has been tried after every span, and each effect that time has had.
	noted map[string]bool
}

// A size is all of a scenario's bounds that decides which jumps it has.
type size struct {
	generations, jumps int
	delay              fence.MaxDelay
	betweenCalls       bool
}

func (j *jumps) known() offer {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.offer
}

// offer is what a search within some bounds would get now.
func (s *Supply) offer(b fence.Bounds) offer {
	known := s.jumps.known()
	known.mostJumps = s.Jumps(b).Most
	return known
}

func (j *jumps) add(spans ...time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.offer.thresholds = distinct(slices.Concat(j.offer.thresholds, spans))
}

func (j *jumps) addSeconds(first time.Duration, spans []time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	seconds := map[time.Duration][]time.Duration{}
	maps.Copy(seconds, j.offer.seconds)
	seconds[first] = distinct(slices.Concat(seconds[first], spans))
	j.offer.seconds = seconds
}

// addHeeders takes a rogue seal and a seal as one, as the gate does.
func (j *jumps) addHeeders(kinds ...fence.Kind) {
	if slices.Contains(kinds, fence.Seal) || slices.Contains(kinds, fence.RogueSeal) {
		kinds = slices.Concat(kinds, []fence.Kind{fence.Seal, fence.RogueSeal})
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.offer.heeders = distinct(slices.Concat(j.offer.heeders, kinds))
}

func (j *jumps) mindDate() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.offer.mindsDate = true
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

// cover changes what is known of the searches within some bounds, and returns that.
func (s *Supply) cover(b fence.Bounds, change func(*fence.Jumps)) fence.Jumps {
	j := &s.jumps
	j.mu.Lock()
	defer j.mu.Unlock()
	key := size{b.Attempts * b.Generations, b.Jumps, b.MaxDelay, b.JumpsBetweenCalls}
	if j.covered == nil {
		j.covered = map[size]*fence.Jumps{}
	}
	if j.covered[key] == nil {
		j.covered[key] = &fence.Jumps{Most: b.UsualJumps(), BetweenCalls: b.JumpsBetweenCalls}
		if b.Jumps == 0 && s.Effort.SparesReads && b.MaxDelay == fence.NoLimit { // On a store, a second must first show a new effect.
			j.covered[key].Most = 1
		}
	}
	change(j.covered[key])
	return *j.covered[key]
}

// noteOffer keeps a jump for the verdict's line.
func (g *Gate) noteOffer(span time.Duration, declined bool) {
	g.supply.cover(g.config.Bounds, func(covered *fence.Jumps) {
		covered.Declined = covered.Declined || declined
		if !slices.Contains(covered.Spans, span) {
			covered.Spans = distinct(append(slices.Clip(covered.Spans), span))
		}
	})
}

// AddJumps implements fence.Supply.
func (s *Supply) AddJumps(spans ...time.Duration) { s.jumps.add(spans...) }

// Jumps implements fence.Supply.
func (s *Supply) Jumps(b fence.Bounds) fence.Jumps { return s.cover(b, func(*fence.Jumps) {}) }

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
	now := g.supply.offer(g.config.Bounds)
	if g.sparesRepeats() && len(g.eras) > 0 && !slices.Equal(g.heeders, now.heeders) {
		return true
	}
	if (len(g.timeFree) > 0 || g.config.Bounds.MaxDelay != fence.NoLimit) && g.mindsDate != now.mindsDate {
		return true
	}
	return !slices.Equal(g.thresholds, now.thresholds) || !maps.EqualFunc(g.seconds, now.seconds, slices.Equal) || g.mostJumps != now.mostJumps
}

func distinct[T cmp.Ordered](all []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(all)))
}
