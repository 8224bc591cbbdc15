package retry

import (
	"math/big"
	"time"

	"github.com/fencesim/fencesim/internal/retry/incident"
	"github.com/fencesim/fencesim/internal/retry/partner"
)

// What a policy does next depends only on the attempt's number, the last response and the time so
// far. So sequences that agree on those need one run between them, and any budget can be explored.

// merged joins the openings that a policy and the judge cannot tell apart. The judge also remembers
// a charge, but one matters only with a changed key, which is a kill already.
func merged(open []opening, timeMatters bool) []opening {
	type state struct {
		backedOff bool
		age       time.Duration
	}
	var distinct []opening
	places := map[state]int{}
	for _, o := range open {
		key := state{backedOff: o.backedOff}
		if timeMatters {
			key.age = o.age
		}
		if i, seen := places[key]; seen {
			distinct[i].weight = new(big.Int).Add(distinct[i].weight, o.weight)
		} else {
			places[key] = len(distinct)
			distinct = append(distinct, o)
		}
	}
	return distinct
}

// timeMatters says whether the policy can wait so long that the time so far could change a verdict.
func (p *Policy) timeMatters(trace *Trace, failures []*Response) bool {
	var asked, total time.Duration
	for _, failure := range failures {
		asked = max(asked, failure.RetryAfter().Longest())
	}
	for n := 1; n <= trace.Budget; n++ {
		total = partner.Add(total, max(asked, p.backoff(n)))
		if p.backoff(n) > longWait {
			return true
		}
	}
	return total > trace.KeyLife()/2 // from there on, it may give up
}

// mergedEndings joins the sequences whose last failures the policy and the judge treat alike.
func (p *Policy) mergedEndings(sequences []*sequence) []*sequence {
	type treatment struct {
		retried, final, needsRetry bool
		wait                       incident.RetryAfter
	}
	var distinct []*sequence
	first := map[treatment]*sequence{}
	for _, s := range sequences {
		key := treatment{p.retries(s.last), s.last.IsFinal(), s.last.NeedsRetry(), s.last.RetryAfter()}
		if kept := first[key]; kept != nil {
			kept.weight = new(big.Int).Add(kept.weight, s.weight)
		} else {
			first[key] = s
			distinct = append(distinct, s)
		}
	}
	return distinct
}
