// Package retry judges retry code against a partner that answers from a script, on a frozen clock.
//
// A [Trace] is the script and a [Candidate] is the code on trial. [Replay] runs one against the
// other and gives a [Verdict]; [Explore] does so for every script up to the trace's budget.
package retry

import (
	"context"

	"github.com/fencesim/fencesim/internal/retry/incident"
	"github.com/fencesim/fencesim/internal/retry/partner"
	"github.com/fencesim/fencesim/internal/verdict"
)

// A Trace is one captured failure: what the partner answered to each attempt of one operation.
type Trace = incident.Trace

// A Response is what the partner does with one call.
type Response = incident.Response

// Parse reads a trace from JSON or YAML. It refuses one that holds a secret, a card number or an email address.
func Parse(file string, data []byte) (*Trace, error) { return incident.Parse(file, data) }

// A Candidate is retry code on trial, such as a [Policy]. Package retrytest makes one of Go code.
type Candidate interface {
	// Run performs the operation once against the partner, and returns soon after ctx ends.
	// An error means that the candidate could not be tried at all.
	Run(ctx context.Context, p *partner.Partner) error
}

// An Outcome is the answer to "may this ship?".
type Outcome string

// The outcomes.
const (
	Ship         Outcome = "ship"
	Kill         Outcome = "kill"
	Inconclusive Outcome = "inconclusive" // no rule broke, but something was not run or seen
)

func outcomeOf(evidence verdict.Evidence) Outcome {
	switch evidence.Verdict() {
	case verdict.Holds:
		return Ship
	case verdict.Violated:
		return Kill
	default:
		return Inconclusive
	}
}
