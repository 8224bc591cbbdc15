// Package audit judges a history that was recorded from a real system, by the specification and
// the properties of package fence.
//
// The calls on one generation are boiled down to a digest of bounded size, and porcupine judges
// that. Digests that differ only in their times share one verdict.
package audit

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
)

// maxTolerance is the limit on the skew and on the maximum delay.
const maxTolerance = 365 * 24 * time.Hour

// Options say how to read a history. The zero value trusts its clocks fully.
type Options struct {
	// Skew is the most by which any two clocks differ.
	Skew time.Duration
	// MaxDelay is the most by which a line of a stream starts before one that came ahead of it.
	MaxDelay time.Duration
	// TimeUnit is that of times given as numbers: one of TimeUnits, or empty.
	TimeUnit string
	// Ignore holds patterns for the lines that are no calls and do not matter, although they name an attempt
	// and a generation. A pattern is an op, KEY=VALUE or a line of plain text, with * for any part of it.
	Ignore []string
	// Show limits the findings, but for one of each broken property. MaxMemory limits the bytes that are kept. 0 is no limit.
	Show      int
	MaxMemory int64
	// Contract says where the system rightly differs from the plain fence.
	Contract fence.Contract
	// TombstoneTTL is how long the system keeps a sealed record, or 0 if it keeps it for good.
	TombstoneTTL time.Duration
	// Warn is told at once of each reason why a history can no longer pass.
	Warn func(verdict.Gap)

	mapping mapping
}

// An auditor is what files and streams have in common.
type auditor struct {
	Options
	summary Summary
	judge   judge
	board   scoreboard
	// incomplete says that some line or part of a file, which may have held calls, was not understood.
	incomplete bool
	// sawLateWrite says that some call may have written a record whose tombstone had expired.
	sawLateWrite bool
}

func newAuditor(options Options, sources ...Source) (*auditor, error) {
	if min(options.Skew, options.MaxDelay) < 0 || max(options.Skew, options.MaxDelay) > maxTolerance {
		return nil, fmt.Errorf("--skew and --max-delay must be between 0 and %.0fh", maxTolerance.Hours())
	}
	a := &auditor{Options: options, judge: judge{contract: options.Contract}}
	a.summary = Summary{Broken: map[string]bool{}, Contract: options.Contract, TombstoneTTL: options.TombstoneTTL}
	a.summary.Skew = options.Skew.String()
	for _, source := range sources {
		a.summary.Files = append(a.summary.Files, source.Name)
	}
	return a, nil
}

func (a *auditor) skew() int64 { return a.skewIf(a.summary.Timed) }

func (o Options) skewIf(timed bool) int64 {
	if !timed {
		return 0
	}
	return int64(o.Skew)
}

func (a *auditor) place(p position) reports.Place {
	return reports.Place{File: a.summary.Files[p.file()], Line: p.line()}
}

// miss records a reason why the history cannot pass.
func (a *auditor) miss(gap verdict.Gap) {
	a.summary.Gaps = append(a.summary.Gaps, gap)
	if a.Warn != nil {
		a.Warn(gap)
	}
}

// stopped notes an error that only cut the reading short, and reports whether it was one.
func (a *auditor) stopped(err error) bool {
	if !errors.Is(err, errStopped) {
		return false
	}
	a.summary.Gaps = append(a.summary.Gaps, verdict.Gap(err.Error()))
	return true
}

// certain gives the time before which every call is known. A line that was not understood may be a
// call at any time, so after one, only a violation that no further call could explain is reported.
func (a *auditor) certain(horizon int64) int64 {
	if a.incomplete {
		return never
	}
	return horizon
}

func (a *auditor) checkMemory(bytes int64) error {
	if a.MaxMemory > 0 && bytes > a.MaxMemory {
		return fmt.Errorf("%w: %d calls reached the memory limit; raise --max-memory, or audit a shorter time", errStopped, a.summary.Lines.Calls)
	}
	return nil
}

func (a *auditor) begin(g *generation, n name, first position) {
	g.reset(n, first)
	a.board.generations.Seen++
	a.board.generations.NoOpen++
	a.board.generations.NoSeal++
}

func (a *auditor) arrive(g *generation, c *call) error {
	switch {
	case g.conflicts(c):
		place := a.place(c.position)
		return fmt.Errorf("%s:%d: an earlier open of this generation has another hash, so it is not known which yes is misstamped", place.File, place.Line)
	case c.op == opOpen && !g.opened:
		a.board.generations.NoOpen--
	case c.answersSeal() && g.digest.seal() == nil:
		a.board.generations.NoSeal--
	}
	if c.auths > 1 && len(g.digest) >= mostClasses && a.Contract.Waives(fence.AtMostOneAuth) && !slices.Contains(a.summary.Gaps, tooManyCounts) {
		a.miss(tooManyCounts)
	}
	a.noteEnd(g, c)
	if !a.mayFindExpired(c) {
		g.arrive(*c)
	}
	return nil
}

const tooManyCounts verdict.Gap = "a generation shows more different auth counts than an audit can keep, so not all were compared"

func (a *auditor) ripen(g *generation, c *call) {
	a.judgeExpiry(g, c)
	g.ripen(c)
	a.board.count(g, c, a.skew())
}

// condemn records a bad generation. The first to break a property is always shown.
func (a *auditor) condemn(g *generation, horizon int64) {
	a.board.generations.Bad++
	breaches := g.breaches(a.Contract, horizon)
	unlinearizable, calls := a.judge.unlinearizable(g, horizon)
	if unlinearizable != nil {
		breaches = append(breaches, *unlinearizable)
	}
	show := a.Show == 0 || len(a.summary.findings) < a.Show
	for _, b := range breaches {
		show = show || !a.summary.Broken[b.property]
		a.summary.Broken[b.property] = true
		if b.property == fence.SealedAuthCountUnchanged && g.lateLabel {
			a.board.generations.Unchanged--
		}
	}
	if show {
		a.summary.findings = append(a.summary.findings, a.finding(g, breaches, calls))
	}
}

func (a *auditor) finish() *Summary {
	a.board.fill(&a.summary)
	return &a.summary
}
