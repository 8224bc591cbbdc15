package live

import (
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fencesim/fencesim/model/fence"
)

// Effort says how hard Verify looks.
type Effort struct {
	// Ways is the least number of other ways into each state after which its inputs are tried again.
	// A small gate gets more, until there are about Tries tries in all.
	Ways, Tries int
	// Histories is the number of random histories.
	Histories int
}

// The efforts for a gate whose calls take microseconds, and for one on a database.
var (
	Thorough = Effort{Ways: 2, Tries: 6000, Histories: 100}
	Frugal   = Effort{Ways: 1, Tries: 500, Histories: 30}
)

// A Supply is a fence.Supply of one user's code. It is safe for concurrent use; its gates are not.
type Supply struct {
	// Start returns a new instance of the code. Its first request is a reset.
	Start func() Driver
	// Line is what --gate was given.
	Line string
	// Opaque says that calls neither tell all they remember nor see their numbers. A paused call is
	// then known by its request and by the dump that it saw at each of its steps.
	Opaque bool
	Effort Effort
	// Assumes is what a pass takes on trust, beyond what every pass does.
	Assumes string

	unhurried atomic.Bool

	turn sync.Mutex
	last *node // the root of the gate that had the last turn

	mu      sync.Mutex
	drivers map[Driver]bool
}

// Gate implements fence.Supply.
func (s *Supply) Gate(config fence.Config, purpose fence.Purpose) fence.Gate {
	return &Gate{
		supply:     s,
		background: config.Faults.Background > 0,
		merges:     purpose != fence.ToPlay,
		needsDump:  purpose == fence.ToCover,
		hasty:      purpose == fence.ToCover && !s.Opaque && !s.unhurried.Load(),
	}
}

// Command implements fence.Supply.
func (s *Supply) Command() string { return s.Line }

// Close ends every instance that is still running.
func (s *Supply) Close() {
	s.mu.Lock()
	drivers := slices.Collect(maps.Keys(s.drivers))
	s.mu.Unlock()
	for _, driver := range drivers {
		s.release(driver)
	}
}

// start returns a driver that is closed, at the latest, when its gate is garbage.
func (s *Supply) start(owner *Gate) Driver {
	driver := s.Start()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drivers == nil {
		s.drivers = map[Driver]bool{}
	}
	s.drivers[driver] = true
	runtime.AddCleanup(owner, s.release, driver)
	return driver
}

func (s *Supply) release(driver Driver) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drivers[driver] {
		delete(s.drivers, driver)
		driver.Close()
	}
}
