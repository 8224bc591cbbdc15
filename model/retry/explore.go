package retry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// maxRuns bounds a search of a candidate that is not a policy, and with it the memory.
	maxRuns = 2_000_000
	// maxRunsAfterKill bounds the search for a shorter kill than a long one already in hand.
	maxRunsAfterKill = 20_000
)

// A Search says how to explore. The zero value is ready to use.
type Search struct {
	TimeBox time.Duration // for each run; default DefaultTimeBox
	Workers int           // runs at the same time; default 1
	// Progress, if set, is called before each run, from any worker, with the number of failures in its script.
	Progress func(depth int)
}

// An Exploration is what a search found.
type Exploration struct {
	Outcome    Outcome
	Behaviours []*Response // the ways in which the partner failed
	Runs       int
	Sequences  *big.Int // that those runs stand for
	Depth      int      // no sequence of up to this many failures kills; -1 if not even that is known
	Limit      string   // what ended the search early, if anything

	// For a kill: the sequence as a trace that Replay takes, and its verdict.
	Counterexample *Trace
	Verdict        *Verdict
	Shortest       bool
}

// A sequence is some failures in a row, to be followed by a success.
type sequence struct {
	earlier *sequence
	last    *Response
	weight  *big.Int // how many sequences it stands for
}

type explorer struct {
	Search
	*Exploration
	trace     *Trace
	candidate Candidate
	ending    *Response
}

// Explore tries every sequence of failures up to the trace's budget, shortest first, and stops at
// the first length that kills the candidate. Of those kills it prefers one that charges twice.
func Explore(ctx context.Context, trace *Trace, candidate Candidate, search Search) (*Exploration, error) {
	search.TimeBox, search.Workers = cmp.Or(search.TimeBox, DefaultTimeBox), cmp.Or(search.Workers, 1)
	found := &Exploration{Behaviours: behaviours(trace), Sequences: new(big.Int), Depth: -1}
	e := explorer{search, found, trace, candidate, ending(trace)}
	if err := e.search(ctx); err != nil {
		return nil, err
	}
	switch {
	case found.Verdict != nil:
		found.Outcome, found.Counterexample = Kill, e.counterexample()
		found.Shortest = len(found.Verdict.script)-1 <= found.Depth+1
	case found.Limit != "":
		found.Outcome = Inconclusive
	default:
		found.Outcome = Ship
	}
	return found, nil
}

func (e *explorer) search(ctx context.Context) error {
	_, isPolicy := e.candidate.(*Policy)
	level := []*sequence{{weight: big.NewInt(1)}}
	for depth := 0; ; depth++ {
		open, err := e.runAll(ctx, level, depth)
		if err != nil || e.Limit != "" || e.Verdict != nil && len(e.Verdict.script)-1 <= depth {
			return err
		}
		if e.Depth = depth; depth == e.trace.Budget || len(open) == 0 {
			return nil
		}
		limit := maxRuns
		if isPolicy {
			open = merged(open)
		} else if depth == 1 {
			if err := e.tryOutages(ctx); err != nil {
				return err
			}
		}
		if e.Verdict != nil {
			if len(e.Verdict.script)-1 <= depth+1 {
				return nil
			}
			limit = maxRunsAfterKill
		}
		if e.Runs+len(open)*len(e.Behaviours) > limit {
			e.Limit = fmt.Sprintf("the limit of %d runs", limit)
			return nil
		}
		level = e.extend(open)
	}
}

func (e *explorer) extend(open []opening) []*sequence {
	next := make([]*sequence, 0, len(open)*len(e.Behaviours))
	for _, o := range open {
		twice := new(big.Int).Lsh(o.weight, 1)
		for _, behaviour := range e.Behaviours {
			s := &sequence{o.sequence, behaviour, o.weight}
			if behaviour.Charged {
				s.weight = twice
			}
			next = append(next, s)
		}
	}
	return next
}

// An opening is a sequence after which the candidate called again, and broke no rule.
type opening struct {
	*sequence
	backedOff bool
}

// merged joins the openings that a policy and the judge cannot tell apart, which leaves at most two.
// The judge also remembers a charge, but one matters only with a changed key, which is a kill already.
func merged(open []opening) []opening {
	var distinct []opening
	for _, o := range open {
		if i := slices.IndexFunc(distinct, func(d opening) bool { return d.backedOff == o.backedOff }); i >= 0 {
			distinct[i].weight = new(big.Int).Add(distinct[i].weight, o.weight)
		} else {
			distinct = append(distinct, o)
		}
	}
	return distinct
}

// runAll runs the sequences of one length and returns those that go on. It takes them in batches
// and reads each batch in order, so that the result does not depend on which worker ends first.
func (e *explorer) runAll(ctx context.Context, level []*sequence, depth int) (open []opening, err error) {
	for batch := range slices.Chunk(level, 64*e.Workers) {
		scripts := make([][]*Response, len(batch))
		for i, s := range batch {
			scripts[i] = make([]*Response, depth+1)
			scripts[i][depth] = e.ending
			for n := depth - 1; n >= 0; n, s = n-1, s.earlier {
				scripts[i][n] = s.last
			}
		}
		verdicts, err := e.playAll(ctx, scripts)
		if err != nil {
			return nil, err
		}
		for i, verdict := range verdicts {
			if verdict == nil {
				continue
			}
			e.Sequences.Add(e.Sequences, batch[i].weight)
			if e.keep(verdict); verdict.Outcome == Ship && verdict.Calls() > depth && depth < e.trace.Budget {
				open = append(open, opening{batch[i], verdict.backedOff})
			}
		}
		if e.Limit != "" {
			break
		}
	}
	return open, nil
}

// tryOutages repeats each failure to the end of the budget. That finds the faults of long outages,
// such as nested loops and an overflowing backoff, at depths that the full search may never reach.
func (e *explorer) tryOutages(ctx context.Context) error {
	outage := func(failure *Response, length int) []*Response {
		return append(slices.Repeat([]*Response{failure}, length), e.ending)
	}
	var scripts [][]*Response
	for _, behaviour := range e.Behaviours {
		if !behaviour.final {
			scripts = append(scripts, outage(behaviour, e.trace.Budget))
		}
	}
	verdicts, err := e.playAll(ctx, scripts)
	scripts = nil
	for _, verdict := range verdicts {
		if verdict != nil && verdict.Outcome == Kill {
			e.keep(verdict)
			scripts = append(scripts, outage(verdict.script[0], min(max(verdict.Kills[0].Attempt-1, 0), e.trace.Budget)))
		} else if verdict != nil && verdict.Calls() < e.trace.Budget { // it gave up: would it have missed a success?
			scripts = append(scripts, outage(verdict.script[0], verdict.Calls()))
		}
	}
	if err != nil {
		return err
	}
	verdicts, err = e.playAll(ctx, scripts)
	for _, verdict := range verdicts {
		if verdict != nil {
			e.keep(verdict)
		}
	}
	return err
}

// playAll gives a verdict for each script, or nil where ctx ended first.
func (e *explorer) playAll(ctx context.Context, scripts [][]*Response) ([]*Verdict, error) {
	verdicts := make([]*Verdict, len(scripts))
	group, running := errgroup.WithContext(ctx)
	for worker := range min(e.Workers, len(scripts)) {
		group.Go(func() error {
			for i := worker; i < len(scripts) && running.Err() == nil; i += e.Workers {
				if e.Progress != nil {
					e.Progress(len(scripts[i]) - 1)
				}
				verdict, err := play(running, e.trace, scripts[i], e.candidate, e.TimeBox)
				if err != nil {
					return err
				}
				if verdict.Outcome != Inconclusive {
					verdicts[i] = verdict
				}
			}
			return nil
		})
	}
	err := group.Wait()
	for _, verdict := range verdicts {
		if verdict != nil {
			e.Runs++
		} else if e.Limit = "an interrupt"; errors.Is(ctx.Err(), context.DeadlineExceeded) {
			e.Limit = "the timeout"
		}
	}
	return verdicts, err
}

// keep holds on to the shortest kill so far, and of equals the first that charges twice.
func (e *explorer) keep(v *Verdict) {
	if v.Outcome != Kill {
		return
	}
	best := e.Verdict
	if best == nil || len(v.script) < len(best.script) || len(v.script) == len(best.script) && v.Charges > 1 && best.Charges <= 1 {
		e.Verdict = v
	}
}

func (e *explorer) counterexample() *Trace {
	trace := *e.trace
	trace.About, trace.SHA256, trace.Responses = "Found by fencesim retry explore.", "", nil
	for _, response := range e.Verdict.script {
		trace.Responses = append(trace.Responses, *response)
	}
	return &trace
}
