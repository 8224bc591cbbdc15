package live

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
)

// Effort says how many requests go into making sure that a gate is what its dumps claim.
type Effort struct {
	// Ways is the least number of other ways into each state after which its inputs are tried again.
	// A small gate gets more, until there are about Tries tries in all. With no least number, a large
	// gate gets those tries on a sample of its states.
	Ways, Tries int
	// Repeats is about how many steps go into repeating the calls that seem to change nothing.
	Repeats int
	// Histories is the number of random histories.
	Histories int
	// SparesReads takes the records to follow from the dump, or from its Saw if it has one, so that a
	// search reads them once for each. Verify still reads them afresh.
	SparesReads bool
}

// The efforts for a gate whose calls take microseconds, and for one on a database.
var (
	Thorough = Effort{Ways: 2, Tries: 2000, Repeats: 10_000, Histories: 40}
	Frugal   = Effort{Tries: 40, Repeats: 100, Histories: 5, SparesReads: true}
)

// A Supply is a fence.Supply of one user's code. It is safe for concurrent use; its gates are not.
type Supply struct {
	// Start returns a new instance of the code, for one scenario. Its first request is a reset.
	Start func(fence.Config) Driver
	// StartLeaping, if set, is Start for code that does not name `clock`. Its driver takes an advance all the
	// same, which adds to the real time. It returns nil if the code's clock is out of its reach.
	StartLeaping func() Driver
	// Line is what --gate was given, as far as results may show it. Flags are the other words that a
	// repeat needs, quoted for a shell.
	Line  string
	Flags []string
	// Identity is all that tells this code from another. It may hold secrets, and is never shown.
	Identity string
	// Scrub, if set, takes secrets out of what the code says.
	Scrub func(string) string
	// Opaque says that calls neither tell all they remember nor see their numbers. A paused call is
	// then known by its request and by the dump that it saw at each of its steps.
	Opaque bool
	// WholeCalls is the user's word that calls never overlap, so a gate that never pauses can pass.
	WholeCalls bool
	// RealClock is the user's word that time decides nothing where no jump reaches, as in a child process.
	RealClock bool
	// Independent says that its drivers share nothing, so they need not take turns.
	Independent bool
	// Reusable says that its drivers are dear to start, and that one serves any scenario.
	Reusable bool
	Effort   Effort
	// Doubt, if set, is asked after each search for what else stands in the way of a pass.
	Doubt func() verdict.Gap
	// Assumes is what a pass takes on trust, beyond what every pass does.
	Assumes string

	jumps jumps
	// outgrown has the gates whose search was complete but for some jumps, by searchName.
	outgrown   sync.Map
	unhurried  atomic.Bool
	cannotLeap atomic.Bool
	digested   sync.Once
	digest     string

	turn sync.Mutex
	last *node // the root of the gate that had the last turn

	mu      sync.Mutex
	drivers map[Driver]bool
	// spare is among them, and belongs to no gate.
	spare Driver
	// vain has the lines that calls have repeated to no effect. With keepsRounds, they are not forgotten.
	vain        []string
	keepsRounds bool
}

// Gate implements fence.Supply. A search that starts again with more jumps gets its last gate back, and so
// has only those to learn.
func (s *Supply) Gate(config fence.Config, purpose fence.Purpose) fence.Gate {
	g := &Gate{
		supply:  s,
		config:  config,
		merges:  purpose.Merges(),
		samples: purpose == fence.ToSample,
		covers:  purpose == fence.ToCover,
		hasty:   purpose == fence.ToCover && !s.Opaque && !s.unhurried.Load(),
	}
	if g.hasty {
		g.vain = s.vainLines()
	}
	if last, found := s.outgrown.LoadAndDelete(g.searchName()); found {
		g = last.(*Gate)
	}
	g.offer = s.offer(config.Bounds)
	return g
}

// searchName is equal for two gates that serve the same search.
func (g *Gate) searchName() string { return fmt.Sprint(g.config, g.covers, g.hasty) }

// Command implements fence.Supply.
func (s *Supply) Command() string { return s.Line }

// RepeatFlags implements fence.Supply.
func (s *Supply) RepeatFlags() []string {
	flags := slices.Clip(s.Flags)
	if s.WholeCalls {
		flags = append(flags, "--whole-calls")
	}
	if s.RealClock {
		flags = append(flags, "--real-clock")
	}
	return flags
}

// Digest implements fence.Supply. It is slow on purpose, so that it is little help in guessing a password.
func (s *Supply) Digest() string {
	s.digested.Do(func() {
		const size = 16
		rounds := 100_000
		if s.Identity == s.Line { // Nothing is secret.
			rounds = 1
		}
		key, _ := pbkdf2.Key(sha256.New, s.Identity, fmt.Append(nil, s.Line, s.RepeatFlags()), rounds, size) // The size is valid.
		s.digest = hex.EncodeToString(key)
	})
	return s.digest
}

// Close ends every instance that is still running.
func (s *Supply) Close() {
	s.mu.Lock()
	drivers := slices.Collect(maps.Keys(s.drivers))
	s.spare = nil
	s.mu.Unlock()
	for _, driver := range drivers {
		s.release(driver)
	}
}

// start returns a driver that is closed, at the latest, when its gate is garbage. Only the first try
// of a search may get one that has been used: all that tests or confirms its findings needs a new one.
func (s *Supply) start(owner *Gate) Driver {
	var driver Driver
	if isFirst := owner.cleanup == (runtime.Cleanup{}); isFirst && owner.hasty {
		s.mu.Lock()
		driver, s.spare = s.spare, nil
		s.mu.Unlock()
	}
	if driver == nil {
		driver = s.Start(owner.config)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drivers == nil {
		s.drivers = map[Driver]bool{}
	}
	s.drivers[driver] = true
	owner.cleanup = runtime.AddCleanup(owner, s.release, driver)
	return driver
}

// takeBack keeps a gate's driver for the next search, or else closes it.
func (s *Supply) takeBack(owner *Gate) {
	owner.cleanup.Stop()
	s.mu.Lock()
	keeps := s.Reusable && owner.hasty && s.spare == nil && s.drivers[owner.driver]
	if keeps {
		s.spare = owner.driver
	}
	s.mu.Unlock()
	if !keeps {
		s.release(owner.driver)
	}
}

func (s *Supply) release(driver Driver) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drivers[driver] {
		delete(s.drivers, driver)
		driver.Close()
	}
}
