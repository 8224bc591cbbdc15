package harness

import (
	"context"
	"errors"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
)

// ErrTooWide ends the search of a Narrowing's Build.
var ErrTooWide = errors.New("the search is too wide")

// A Narrowing lets a check give a scenario up early for one with tighter bounds. The result is then
// that of the narrower scenario, and shows its bounds.
type Narrowing struct {
	// Build is the scenario's own, but its model calls sim.Abort with ErrTooWide once it has grown too much.
	Build func(Use) System
	// Next returns the narrower scenario, which may have a Narrowing of its own.
	Next func() Scenario
}

// narrowing checks the widest of a scenario and its narrower ones that ends within its limit.
func (c Checker) narrowing(ctx context.Context, scenario Scenario) (reports.Result, error) {
	limited := scenario
	limited.Build = scenario.Narrowing.Build
	wide, err := c.checkAsItIs(ctx, limited)
	if !errors.Is(err, ErrTooWide) {
		return wide, err
	}
	narrow, err := c.Check(ctx, scenario.Narrowing.Next())
	if err != nil || wide.Verdict != verdict.Violated || narrow.Verdict == verdict.Violated {
		return narrow, err
	}
	// The wide search had seen a violation that the tighter bounds rule out, and that must not be lost.
	c.toFirstViolation = true
	return c.checkAsItIs(ctx, scenario)
}
