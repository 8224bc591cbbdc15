// Package fencetest checks a fence gate that is written in Go, from an ordinary test.
//
// Check covers every history within the bounds. Random and Fuzz draw single histories, which suits
// larger bounds and gates whose state never repeats. Replay runs one history again. The interface
// to implement, and the Pause that marks where another request can get in, are in package gate.
//
// A gate runs in a testing/synctest bubble, whose clock the check moves. So a channel or a timer
// that it makes must not be used from outside the check, and what it waits for must be made by the gate.
// If it starts goroutines, its Close method, if any, is called before the next gate is made. What newGate
// gets from the test's Context, or gives to its Cleanup, ends then too.
package fencetest

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/internal/gate/gogate"
	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/model/fence/gate"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

// An Option changes what is checked, or how.
type Option func(*settings)

type settings struct {
	sources, assignments  []string
	trusted               []string
	patience              time.Duration
	wholeCalls, realClock bool
}

// Scenario names a file, a folder or a bundled scenario to use in place of the default ones.
func Scenario(source string) Option {
	return func(s *settings) { s.sources = append(s.sources, source) }
}

// Set overrides keys of each scenario, as in Set("faults.duplicates=2").
func Set(assignments ...string) Option {
	return func(s *settings) { s.assignments = append(s.assignments, assignments...) }
}

// Timeout is how long one step of a call may take before it counts as a hang. The default is 5 seconds.
func Timeout(d time.Duration) Option { return func(s *settings) { s.patience = d } }

// WholeCalls states that the gate's calls never overlap, as on one event loop or under one lock.
// Without it, a gate in which no call ever pauses is inconclusive, since no race in it could show.
// On PostgreSQL it runs each call in one step, which makes wide bounds affordable.
func WholeCalls() Option { return func(s *settings) { s.wholeCalls = true } }

// RealClock states that time decides nothing in the gate, which then keeps the real clock. A gate needs
// that if it uses a database or the network, unless it is checked with CheckStores. There the store's clock
// still jumps, and it is for a gate that cannot run in a bubble, as when all instances share a channel that a call makes.
//
// With the names of functions or packages, as a failure gives them, it states that only of their timers.
func RealClock(only ...string) Option {
	return func(s *settings) {
		s.realClock = s.realClock || len(only) == 0
		s.trusted = append(s.trusted, only...)
	}
}

// Check fails the test unless the gate holds in every history, and then prints the shortest
// counterexample. newGate must return an empty gate each time.
func Check[G gate.Gate](t testing.TB, newGate func() G, options ...Option) {
	t.Helper()
	inMemory(t, newGate, options).check()
}

// Replay runs the steps that a failure printed, and fails the test if they still break a property.
func Replay[G gate.Gate](t testing.TB, newGate func() G, steps string, options ...Option) {
	t.Helper()
	inMemory(t, newGate, options).replay(steps)
}

// A subject is a gate under test.
type subject struct {
	settings
	t      testing.TB
	host   *gogate.Host
	supply *live.Supply
	// driver is that of a gate in memory.
	driver *gogate.Driver
	// end closes the gates. That must come before the test's cleanups and the end of its context, which may touch them.
	end func()
	// defaults gives the scenarios to use when none is named.
	defaults func(assignments []string) ([]scenarios.Scenario, error)
	// bound, if set, fills in the bounds that a scenario leaves to the gate's store.
	bound func(fence.Bounds) fence.Bounds
	// replayCall is how a call that replays a history of this gate begins.
	replayCall string
	// walker plays the histories of Random and Fuzz.
	walker harness.Walker
}

func newSubject(t testing.TB, options []Option) *subject {
	s := &subject{settings: settings{patience: 5 * time.Second}, t: t}
	for _, option := range options {
		option(&s.settings)
	}
	s.host = gogate.NewHost(t, s.trusted)
	s.supply = &live.Supply{Opaque: true, WholeCalls: s.wholeCalls, Doubt: s.host.FindOutsideTimer}
	t.Cleanup(s.supply.Close)
	return s
}

func inMemory[G gate.Gate](t testing.TB, newGate func() G, options []Option) *subject {
	s := newSubject(t, options)
	s.driver = &gogate.Driver{Host: s.host, NewGate: func() gate.Gate { return newGate() }, Patience: s.patience, RealClock: s.realClock}
	s.driver.Test, _ = t.(*testing.T)
	s.end = sync.OnceFunc(func() {
		s.driver.Close()
		s.host.Close()
	})
	t.Cleanup(s.end)
	s.supply.Start = func(fence.Config) live.Driver { return lasting{s.driver} }
	s.supply.Effort = live.Thorough
	s.defaults = scenarios.ForGates
	s.replayCall = "fencetest.Replay(t, newGate"
	return s
}

// A lasting driver serves every search of a test, in turns. It would be fatal for a gate to keep
// a channel from one driver's bubble to the next.
type lasting struct{ live.Driver }

func (lasting) Close() {}

func (s *subject) replay(steps string) {
	s.t.Helper()
	defer s.end()
	if s.sources == nil {
		s.defaults = func(assignments []string) ([]scenarios.Scenario, error) {
			scenario, err := scenarios.Default().With(assignments...)
			return []scenarios.Scenario{scenario}, err
		}
	}
	for _, scenario := range s.scenarios() {
		result, err := harness.Replay(s.host.Context, harness.Trace{Scenario: protocol.Of(scenario), Steps: harness.TypedSteps(steps)})
		s.must(s.t, err)
		s.report(s.t, scenario, result)
	}
}

func (s *subject) scenarios() []scenarios.Scenario {
	s.t.Helper()
	all, err := scenarios.Load(s.sources, s.assignments)
	if s.sources == nil {
		all, err = s.defaults(s.assignments)
	}
	s.must(s.t, err)
	for i := range all {
		if s.bound != nil {
			all[i].Bounds = s.bound(all[i].Bounds)
		}
		all[i], err = all[i].WithGate(s.supply)
		s.must(s.t, err)
	}
	return all
}

// check ends at the first violation. An inconclusive scenario fails the test only after the rest,
// since a counterexample in one of those says more.
func (s *subject) check() {
	s.t.Helper()
	defer s.end()
	var failLater func()
	for _, scenario := range s.scenarios() {
		result, err := harness.Checker{}.Check(s.host.Context, protocol.Of(scenario))
		s.must(s.t, err)
		if result.Outcome() != reports.Inconclusive {
			s.report(s.t, scenario, result)
		} else if failLater == nil {
			failLater = func() { s.report(s.t, scenario, result) }
		}
	}
	if failLater != nil {
		failLater()
	}
}

// A tester is a testing.TB or a rapid.T.
type tester interface {
	Helper()
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
}

func (*subject) must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// report fails on any verdict but holds: an inconclusive check must not look like a pass.
func (s *subject) report(t tester, scenario scenarios.Scenario, result reports.Result) {
	t.Helper()
	for i, listing := range result.Listings {
		// Where a bound is any number, the history has been found with a certain one.
		finite := scenarios.Default()
		s.must(t, json.Unmarshal(listing.Trace.Scenario, &finite))
		result.Listings[i].Command = s.repeat(scenario.Numbered(finite.Config), listing)
	}
	var text strings.Builder
	s.must(t, reports.Text(&text, reports.Report{Results: []reports.Result{result}}, reports.Style{}))
	if result.Outcome() != reports.Holds {
		t.Fatalf("%s", &text)
	}
	t.Logf("%s", &text)
}

// repeat is the Go for what the command line calls fencesim replay.
func (s *subject) repeat(config fence.Config, listing reports.Listing) string {
	var assignments []string
	for _, assignment := range scenarios.Assignments(config) {
		assignments = append(assignments, strconv.Quote(assignment))
	}
	call := fmt.Sprintf("%s, %q", s.replayCall, strings.Join(listing.StepNames(), "; "))
	if assignments != nil {
		call += ", fencetest.Set(" + strings.Join(assignments, ", ") + ")"
	}
	if s.wholeCalls {
		call += ", fencetest.WholeCalls()"
	}
	if s.realClock {
		call += ", fencetest.RealClock()"
	}
	return call + ")"
}
