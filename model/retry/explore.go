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

	"github.com/fencesim/fencesim/internal/verdict"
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
	Behaviours []*Response // the failures that were tried in every order
	Rare       []*Response // those that were tried once in each position
	Runs       int
	Sequences  *big.Int      // that those runs stand for
	Depth      int           // no sequence of up to this many failures kills; -1 if not even that is known
	Limit      string        // what ended the search early, if anything
	Gaps       []verdict.Gap // sentences that say what was not run or seen

	// For a kill: the sequence as a trace that Replay takes, and its verdict.
	Counterexample *Trace
	Verdict        *Verdict
	Shortest       bool
}

type explorer struct {
	Search
	*Exploration
	trace     *Trace
	candidate Candidate
	ending    *Response
	evidence  verdict.Evidence
}

// Explore tries every sequence of failures up to the trace's budget, shortest first, and stops at
// the first length that kills the candidate. Of those kills it prefers one that charges twice.
func Explore(ctx context.Context, trace *Trace, candidate Candidate, search Search) (*Exploration, error) {
	search.TimeBox = cmp.Or(search.TimeBox, DefaultTimeBox)
	search.Workers = cmp.Or(search.Workers, 1)
	found := &Exploration{Behaviours: behaviours(trace), Sequences: new(big.Int), Depth: -1}
	found.Rare = append(rareFailures(trace, found.Behaviours), variants(trace, found.Behaviours)...)
	e := explorer{Search: search, Exploration: found, trace: trace, candidate: candidate, ending: ending(trace)}
	if err := e.search(ctx); err != nil {
		return nil, err
	}
	if found.Limit != "" {
		e.evidence.Miss(verdict.Gap(found.Limit + " ended the search"))
	}
	if found.Verdict != nil {
		e.evidence.Broken = true
		found.Counterexample = e.counterexample()
		found.Shortest = e.killedWithin(found.Depth + 1)
	}
	found.Outcome = outcomeOf(e.evidence)
	found.Gaps = e.evidence.Gaps
	return found, nil
}

// killedWithin says whether a sequence of at most so many failures is known to kill.
func (e *explorer) killedWithin(failures int) bool {
	return e.Verdict != nil && len(e.Verdict.script)-1 <= failures
}

func (e *explorer) search(ctx context.Context) error {
	policy, isPolicy := e.candidate.(*Policy)
	timeMatters := isPolicy && policy.timeMatters(e.trace, slices.Concat(e.Behaviours, e.Rare))
	level := []*sequence{{weight: big.NewInt(1)}}
	for depth := 0; ; depth++ {
		open, err := e.runAll(ctx, level, depth)
		if err != nil || e.Limit != "" || e.killedWithin(depth) {
			return err
		}
		e.Depth = depth
		if len(open) == 0 {
			return nil
		}
		rare := e.extendRarely(open)
		if isPolicy {
			open = merged(open, timeMatters)
			rare = policy.mergedEndings(rare)
		} else if depth == 1 {
			if err := e.tryOutages(ctx); err != nil {
				return err
			}
		}
		if e.killedWithin(depth + 1) {
			return nil
		}
		limit := maxRuns
		if e.Verdict != nil {
			limit = maxRunsAfterKill
		}
		if e.Runs+len(open)*len(e.Behaviours)+len(rare) > limit {
			e.Limit = fmt.Sprintf("the limit of %d runs", limit)
			return nil
		}
		level = append(e.extend(open), rare...)
	}
}

// runAll runs the sequences of one length and returns those that go on. It takes them in batches
// and reads each batch in order, so that the result does not depend on which worker ends first.
func (e *explorer) runAll(ctx context.Context, level []*sequence, depth int) (open []opening, err error) {
	for batch := range slices.Chunk(level, 64*e.Workers) {
		scripts := make([][]*Response, len(batch))
		for i, s := range batch {
			scripts[i] = s.script(e.ending)
		}
		verdicts, err := e.playAll(ctx, scripts)
		if err != nil {
			return nil, err
		}
		for i, v := range verdicts {
			if v == nil {
				continue
			}
			e.Sequences.Add(e.Sequences, batch[i].weight)
			e.keep(v)
			if v.Outcome == Ship && v.Calls() > depth && depth < e.trace.Budget && !batch[i].rare {
				open = append(open, opening{batch[i], v.backedOff, v.age})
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
		if !behaviour.IsFinal() {
			scripts = append(scripts, outage(behaviour, e.trace.Budget))
		}
	}
	verdicts, err := e.playAll(ctx, scripts)
	scripts = nil
	for _, v := range verdicts {
		if v != nil && v.Outcome == Kill {
			e.keep(v)
			scripts = append(scripts, outage(v.script[0], min(max(v.Kills[0].Attempt-1, 0), e.trace.Budget)))
		} else if v != nil && v.Calls() < e.trace.Budget { // it gave up: would it have missed a success?
			scripts = append(scripts, outage(v.script[0], v.Calls()))
		}
	}
	if err != nil {
		return err
	}
	verdicts, err = e.playAll(ctx, scripts)
	for _, v := range verdicts {
		if v != nil {
			e.keep(v)
		}
	}
	return err
}

// playAll gives a verdict for each script, or nil where there is none because of a gap or the end of ctx.
func (e *explorer) playAll(ctx context.Context, scripts [][]*Response) ([]*Verdict, error) {
	verdicts := make([]*Verdict, len(scripts))
	group, running := errgroup.WithContext(ctx)
	for worker := range min(e.Workers, len(scripts)) {
		group.Go(func() error {
			for i := worker; i < len(scripts) && running.Err() == nil; i += e.Workers {
				if e.Progress != nil {
					e.Progress(len(scripts[i]) - 1)
				}
				v, err := play(running, e.trace, scripts[i], e.candidate, e.TimeBox)
				if err != nil {
					return err
				}
				verdicts[i] = v
				if v.Outcome == Inconclusive {
					break
				}
			}
			return nil
		})
	}
	err := group.Wait()
	for i, v := range verdicts {
		switch {
		case v != nil && v.Outcome != Inconclusive:
			e.Runs++
			continue
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			e.Limit = "the timeout"
		case ctx.Err() != nil:
			e.Limit = "an interrupt"
		case v != nil:
			e.Limit = "an inconclusive run"
			e.evidence.Miss(v.Gaps...)
		}
		verdicts[i] = nil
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
	trace.About = "Found by fencesim retry explore."
	trace.SHA256 = ""
	trace.Responses = nil
	for _, response := range e.Verdict.script {
		trace.Responses = append(trace.Responses, *response)
	}
	return &trace
}
