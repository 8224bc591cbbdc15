package sim_test

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/explicit"
	"github.com/fencesim/fencesim/sim/symbolic"
)

var engines = map[string]sim.Engine{"explicit": explicit.Engine{CountUpTo: explicit.Always}.Search, "symbolic": symbolic.Search}

// counters is nodes that each count to a limit: all at once, or each when the one before has finished.
func counters(nodes, limit int, inTurn bool, onStep func(node, count int, out *sim.Effects[int])) *sim.Table {
	at := func(node int) sim.Address { return sim.Address{Node: fmt.Sprint(node)} }
	model := &sim.Model[int]{
		Properties: []sim.Property{{Name: "safe"}},
		Route:      func(to int) (sim.Address, sim.Address) { return at(to - 1), at(to) },
	}
	for node := range nodes {
		counter := sim.Node[int, int]{
			At: at(node),
			Steps: func(count int) []sim.OwnStep[int] {
				if count < 0 || count == limit {
					return nil
				}
				return []sim.OwnStep[int]{{Input: -1 - node}}
			},
			Handle: func(count, _ int, out *sim.Effects[int]) int {
				if onStep != nil {
					onStep(node, count+1, out)
				}
				if inTurn && count+1 == limit && node+1 < nodes {
					out.Send(node + 1)
				}
				return count + 1
			},
		}
		if inTurn && node > 0 {
			counter.Start = -1
		}
		sim.AddNode(model, counter)
	}
	return model.Table()
}

func TestStateCountPastTwoToThe64(t *testing.T) {
	result, err := symbolic.Search(t.Context(), counters(50, 2, false, nil), sim.Options{})
	if want := new(big.Int).Exp(big.NewInt(3), big.NewInt(50), nil); err != nil || result.States.Cmp(want) != 0 {
		t.Errorf("%v states, error %v; want %v", result.States, err, want)
	}
}

func TestHistoryCountPastTwoToThe128(t *testing.T) {
	result, err := engines["explicit"](t.Context(), counters(2, 150, false, nil), sim.Options{})
	if want := new(big.Int).Binomial(300, 150); err != nil || result.Counts.Histories.Cmp(want) != 0 {
		t.Errorf("%+v, error %v; want %v histories", result.Counts, err, want)
	}
}

func TestStateWiderThanOneWord(t *testing.T) {
	for name, search := range engines {
		result, err := search(t.Context(), counters(60, 9, true, nil), sim.Options{})
		if err != nil || result.States.Int64() != 600 {
			t.Errorf("%s: %v states, error %v; want 600", name, result.States, err)
		}
	}
}

func TestLimitsEndAnEndlessSearch(t *testing.T) {
	for name, search := range engines {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := search(ctx, counters(1, -1, false, func(_, count int, _ *sim.Effects[int]) {
			if count == 1000 {
				cancel()
			}
		}), sim.Options{})
		cancel()
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s: after a cancel, the error is %v", name, err)
		}
		if _, err := search(t.Context(), counters(1, -1, false, nil), sim.Options{MaxMemory: 50 << 20}); !errors.Is(err, sim.ErrMemory) {
			t.Errorf("%s: under a memory limit, the error is %v", name, err)
		}
	}
}

func TestPanicShowsTheHandler(t *testing.T) {
	for name, search := range engines {
		func() {
			defer func() {
				if shown := fmt.Sprint(recover(), string(debug.Stack())); !strings.Contains(shown, "faultyHandler") {
					t.Errorf("%s: the panic shows\n%s", name, shown)
				}
			}()
			_, _ = search(t.Context(), counters(1, 3, false, faultyHandler), sim.Options{})
		}()
	}
}

func faultyHandler(int, int, *sim.Effects[int]) { panic("a slip") }

// The last of these calls is one that checks for purity.
func TestNoHandlerRunsAfterTheContextHasEnded(t *testing.T) {
	for name, search := range engines {
		for _, last := range []int{1, 7, 40, 150} {
			ctx, cancel := context.WithCancel(t.Context())
			calls := 0
			_, err := search(ctx, counters(8, 12, true, func(int, int, *sim.Effects[int]) {
				calls++
				if calls == last {
					cancel()
				}
			}), sim.Options{})
			cancel()
			if !errors.Is(err, context.Canceled) || calls != last {
				t.Errorf("%s: cancelled in call %d, but made %d; error %v", name, last, calls, err)
			}
		}
	}
}

func TestAbortKeepsWhatWasFound(t *testing.T) {
	gone := errors.New("gone")
	for name, search := range engines {
		result, err := search(t.Context(), counters(1, -1, false, func(_, count int, out *sim.Effects[int]) {
			switch count {
			case 3:
				out.Break("safe", "", "")
			case 9:
				sim.Abort(gone)
			}
		}), sim.Options{})
		if !errors.Is(err, gone) || !result.Marks.Has(0) {
			t.Errorf("%s: marks %b, error %v", name, result.Marks, err)
		}
	}
}
