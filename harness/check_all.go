package harness

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
)

// maxAhead limits the scenarios that are checked ahead of their turn, as each may hold several
// processes and many connections.
const maxAhead = 3

// CheckAll checks scenarios, and reports them in turn. Once the context has ended, the rest are inconclusive.
func (c Checker) CheckAll(ctx context.Context, all []Scenario) (reports.Report, error) {
	report := reports.Of()
	c.fragility = new(sync.Map)
	checks := make([]check, len(all))
	ahead, cancel := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer cancel()
	for i, scenario := range all {
		if scenario.Rung && report.Outcome() == verdict.Violated {
			continue
		}
		// The first has the machine to itself, so that an easy fault shows as soon as it can.
		if i == 1 {
			for range min(runtime.GOMAXPROCS(0)-1, maxAhead) {
				helpers.Go(func() { c.checkAhead(ahead, all[1:], checks[1:]) })
			}
		}
		checks[i].once.Do(func() { checks[i].result, checks[i].err = c.Check(ctx, scenario) })
		if checks[i].err != nil {
			return report, checks[i].err
		}
		if c.Finished != nil {
			c.Finished(checks[i].result)
		}
		report.Results = append(report.Results, checks[i].result)
	}
	return report, nil
}

// A check is done once, by whoever comes to it first.
type check struct {
	once sync.Once
	// helped says that a helper has come to it, so that the next one need not wait for it.
	helped atomic.Bool
	result reports.Result
	err    error
}

// checkAhead takes scenarios from the end of the list, while CheckAll takes them from the start.
func (c Checker) checkAhead(ctx context.Context, all []Scenario, checks []check) {
	c.Progress = nil
	for i := len(all) - 1; i > 0 && ctx.Err() == nil; i-- {
		if all[i].SideBySide && !checks[i].helped.Swap(true) {
			checks[i].once.Do(func() { checks[i].result, checks[i].err = c.Check(ctx, all[i]) })
		}
	}
}
