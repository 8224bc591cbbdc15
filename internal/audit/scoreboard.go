package audit

import (
	"github.com/fencesim/fencesim/internal/stats"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
)

// A scoreboard counts what the calls show besides violations.
type scoreboard struct {
	generations reports.GenerationCounts
	quality     reports.LabelQuality
	truth       reports.Truth
	// ids holds those of the labels that may still be delivered again.
	ids                             map[uint64]struct{}
	delayed, duplicated             int64
	lateness                        stats.Histogram // in nanoseconds
	sawSeal, sawID, sawResult       bool
	sawCount, sawReadAfterSeal      bool
	sawCompensations, sawAnyRestart bool
	sawAccept                       bool
	laneRestarts                    int64
}

// count takes a ripe call.
func (s *scoreboard) count(g *generation, c *call, skew int64) {
	s.sawCount = s.sawCount || c.hasCount()
	switch {
	case c.answersSeal():
		s.sawSeal = true
	case c.op == opRead && c.outcome != unknown && !s.sawReadAfterSeal:
		seal := g.digest.seal()
		s.sawReadAfterSeal = seal != nil && c.start > seal.end
	case c.op == opLabel:
		s.sawResult = s.sawResult || c.outcome != unknown
		s.sawAccept = s.sawAccept || c.outcome == accepted
		lateBy := s.countLate(g, c, skew)
		if s.repeats(c.id) {
			s.duplicated++
		} else {
			s.countQuality(c, lateBy)
		}
	}
}

// countLate returns how long after the seal's answer a label ended, or 0 if it was not late.
func (s *scoreboard) countLate(g *generation, c *call, skew int64) int64 {
	seal := g.digest.seal()
	if seal == nil || c.outcome == unknown {
		return 0
	}
	beganAfter, endedAfter := c.start > seal.end, c.end-skew > seal.end
	uncounted := seal.outcome == counted && seal.auths == 0
	// An accept that the seal may have counted was in time, however late its answer.
	if !beganAfter && (!endedAfter || c.outcome == accepted && !uncounted) {
		return 0
	}
	s.delayed++
	if !g.lateLabel {
		g.lateLabel = true
		s.generations.LateLabel++
		s.generations.Unchanged++
	}
	if c.answer == yes && (beganAfter || uncounted) && !g.lateYes {
		g.lateYes = true
		s.generations.LateYes++
	}
	return max(c.end-seal.end, 1)
}

func (s *scoreboard) repeats(id uint64) bool {
	if id == 0 {
		return false
	}
	s.sawID = true
	if s.ids == nil {
		s.ids = map[uint64]struct{}{}
	}
	known := len(s.ids)
	s.ids[id] = struct{}{}
	return len(s.ids) == known
}

// forgetIDs is for the end of a generation whose calls have all been counted.
func (s *scoreboard) forgetIDs() {
	if len(s.ids) > 8 {
		s.ids = nil // to clear a map takes as long as it has ever been large
	}
	clear(s.ids)
}

func (s *scoreboard) countQuality(c *call, lateBy int64) {
	q := &s.quality
	q.Labels++
	byAnswer := [...]*int64{yes: &q.Yes, no: &q.No, unsure: &q.Unknown, misstamped: &q.Misstamped}
	*byAnswer[c.answer]++
	if lateBy > 0 {
		q.Late++
		if s.lateness == nil {
			s.lateness = stats.Histogram{}
		}
		s.lateness.Count(lateBy)
	}
	switch {
	case c.truth == unanswered || c.answer == misstamped: // a misstamped yes is about another error
		return
	case c.truth == unreadable:
		s.truth.Unreadable++
		return
	case c.truth == c.answer:
		s.truth.Agreed++
	case c.answer == yes:
		s.truth.WrongYes++
	case c.answer == no:
		s.truth.WrongNo++
	}
	s.truth.Compared++
}

// latenessAt gives the least time that this percentage of the late labels did not exceed.
func (s *scoreboard) latenessAt(percent int64) (milliseconds float64) {
	return float64(s.lateness.Percentile(percent)) / 1e6
}

func (s *scoreboard) fill(summary *Summary) {
	canary := func(recorded bool, seen int64) reports.Canary {
		if !recorded {
			return reports.Canary{}
		}
		return reports.Canary{Recorded: true, Seen: &seen}
	}
	summary.Generations = s.generations
	summary.Quality = s.quality
	summary.accepts = s.sawAccept
	summary.Canaries = reports.Canaries{
		DelayedLabel:    canary(s.sawSeal, s.delayed),
		DuplicatedLabel: canary(s.sawID, s.duplicated),
		RestartedLane:   canary(s.sawAnyRestart, s.laneRestarts),
	}
	if summary.Timed && s.quality.Late > 0 {
		summary.Quality.Lateness = &reports.Lateness{MedianMS: s.latenessAt(50), P95MS: s.latenessAt(95), MaxMS: s.latenessAt(100)}
	}
	if s.truth != (reports.Truth{}) {
		summary.Quality.Truth = new(s.truth)
	}
	summary.Checked = map[string]bool{
		fence.SealedAuthCountUnchanged:  s.sawSeal,
		fence.SealIsTerminal:            s.sawReadAfterSeal,
		fence.AtMostOneAuth:             s.sawCount,
		fence.OnlyMatchingYesAuthorizes: s.sawResult,
		fence.AtMostOneCompensation:     s.sawCompensations,
		fence.Linearizable:              summary.Lines.Calls > 0,
	}
}
