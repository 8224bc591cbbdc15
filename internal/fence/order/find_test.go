package order

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func config(t testing.TB, assignments string) fence.Config {
	config := fence.Default()
	for assignment := range strings.FieldsSeq(assignments) {
		if err := input.Set(assignment, &config); err != nil {
			t.Fatal(err)
		}
	}
	return config
}

func TestFind(t *testing.T) {
	for _, c := range []struct {
		set, order, results string
		steps, auths        int
		has                 string
	}{
		{"", "seal", "0", 2, 0, "seal-timer(g1)"},
		{"", "seal, yes", "0 reject", 9, 0, ""},
		{"", "yes, seal", "accept 1", 10, 1, "append(g1, yes)"},
		{"", "yes, seal, append", "reject 0", 10, 0, ""},
		{"design.fence=at-gate", "yes, seal, append", "accept 0", 10, 1, ""},
		{"", "seal, yes, append", "0 reject", 9, 0, ""},
		{"", "yes, restart log, append", "unfinished", 8, 0, ""},
		{"", "yes, yes, append, append", "accept duplicate", 15, 1, ""},
		// A retry is no fault, so it comes before the shorter duplicate, and that before a stray.
		{"", "yes, seal, yes", "accept 1 reject", 16, 1, "retry-timer(g1)"},
		{"bounds.retries=0", "yes, seal, yes", "accept 1 reject", 11, 1, "duplicate label(g1, yes)"},
		{"faults.duplicates=0 faults.restarts=0", "yes, open", "reject", 2, 0, "stray(g1)"},
		{"bounds.retries=0 faults.duplicates=0", "no, yes", "reject accept", 14, 1, "restart planner"},
		{"", "seal, yes, restart planner, yes", "0 reject reject", 15, 0, ""},
		{"", "yes, seal, yes g2, seal g2", "accept 1 accept 1", 21, 2, ""},
		{"design.writes=buffered", "restart log, yes", "reject", 8, 0, ""},
		{"", "classify, classify, yes, yes", "accept duplicate", 15, 1, ""},
		{"design.writers=shared", "rogue, seal", "0 0", 9, 0, ""},
		{"bounds.attempts=3", "yes a3, seal a1", "accept 0", 10, 1, "deliver seal(a1.g1)"},
	} {
		history, err := Find(t.Context(), config(t, c.set), nil, mustParse(t, c.order))
		var results []string
		for _, outcome := range history.Outcomes {
			results = append(results, strings.Fields(outcome.Result)...)
		}
		if err != nil || strings.Join(results, " ") != c.results || len(history.Steps) != c.steps || history.Auths != c.auths ||
			c.has != "" && !slices.Contains(history.Steps, c.has) {
			t.Errorf("%+v: got %d steps, %+v, %v", c, len(history.Steps), history, err)
		}
	}
}

func TestFindSaysWhatStandsInTheWay(t *testing.T) {
	const bare = "bounds.retries=0 faults.duplicates=0 faults.strays=0 faults.restarts=0 "
	for _, c := range [][3]string{
		{bare, "yes, yes, yes", "raise bounds.retries to 2 or faults.duplicates to 2"},
		{bare, "seal, seal", "it: raise faults.duplicates to 1"},
		{bare, "stray, restart lane", "raise faults.strays to 1, and raise faults.restarts.lane to 1"},
		{bare + "bounds.answers=yes", "no, no", "add no to bounds.answers, and raise bounds.retries to 1 or faults.duplicates to 1"},
		{"", "yes, yes, yes, yes, yes, yes, yes", "raise bounds.retries to 3 or faults.duplicates to 3"},
		{"", "seal a2", "raise bounds.attempts to 2"},
		{"", "yes, seal, yes g2, seal g2, open g3", "raise bounds.generations to 3"},
		{"", "seal, open g2", `under no bounds can event 2, "open g2", happen there: a generation opens only after`},
		{"", "seal, stray", "only while its generation has no record"},
		{"design.seal=after-label", "seal, yes", "the planner seals only after a label has returned"},
	} {
		_, err := Find(t.Context(), config(t, c[0]), nil, mustParse(t, c[1]))
		if impossible, _ := errors.AsType[Impossible](err); !strings.Contains(string(impossible), c[2]) {
			t.Errorf("%s: %v; want %q", c[1], err, c[2])
		}
	}
}

func TestFindStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Find(ctx, config(t, ""), nil, mustParse(t, "seal")); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestPruningLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		config, order := drawCase(t)
		system := fence.System{Config: config}
		s, pruned, err := order.solve(context.Background(), config, nil)
		if err != nil {
			t.Fatal(err)
		}
		whole := &search{plan: s.plan, table: system.Model().Table(), faults: true, everything: true}
		best, err := whole.run(context.Background())
		if err != nil {
			t.Skip(err)
		}
		if (pruned == nil) != (best == nil) {
			t.Fatalf("%s: possible is %v, but %v without pruning", order, pruned != nil, best != nil)
		}
		if best == nil {
			return
		}
		if pruned.cost != best.cost {
			t.Fatalf("%s: found %q, but %q is cheaper", order, s.tell(pruned).Steps, whole.tell(best).Steps)
		}
		logSeesJustTheOrder(t, system, order, s.tell(pruned))
	})
}

func logSeesJustTheOrder(t *rapid.T, system fence.System, order Order, history History) {
	events, err := system.Model().Table().Start().Play(history.Steps)
	if err != nil {
		t.Fatal(err)
	}
	var seen, named []string
	for _, event := range events {
		kind, _, _ := strings.Cut(event.Input, "(")
		if event.Kind != sim.Drop.String() && mustBeNamed(fence.Kind(kind)) {
			seen = append(seen, event.Input)
		}
	}
	for i, event := range order {
		if mustBeNamed(event.kind) {
			named = append(named, events[history.Outcomes[i].Step-1].Input)
		}
	}
	if !slices.Equal(seen, named) {
		t.Fatalf("%s: the log saw %q", order, seen)
	}
}

// drawCase keeps the bounds small enough for the search without pruning.
func drawCase(t *rapid.T) (fence.Config, Order) {
	config := fence.Default()
	for _, choice := range config.Design.Choices() {
		if rapid.IntRange(0, 3).Draw(t, "change") == 3 {
			config.Design = config.Design.With(choice.Key, rapid.SampledFrom(choice.Values).Draw(t, choice.Key))
		}
	}
	config.Bounds = fence.Bounds{Attempts: 1, Generations: 1, Answers: []fence.Answer{fence.Yes, fence.No, fence.Rogue}}
	config.Faults = fence.Faults{}
	b, f := &config.Bounds, &config.Faults
	extras := []*int{&b.Retries, &f.Duplicates, &f.Drops, &f.Strays, &f.Restarts.Planner, &f.Restarts.Lane, &f.Restarts.Server, &f.Restarts.Log}
	words := strings.Split("yes,yes,seal,seal,no,rogue,open,classify", ",")
	enables := []string{"yes", "yes", "yes", "stray", "restart planner", "restart lane", "restart server", "restart log"}
	for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(extras)-1), 1, 3).Draw(t, "extras") {
		*extras[i]++
		words = append(words, enables[i])
	}
	if config.Design.Writes == fence.WritesBuffered {
		words = append(words, "flush")
	}
	var typed []string
	switch rapid.IntRange(0, 3).Draw(t, "shape") {
	case 2:
		b.Generations, b.Answers, typed = 2, b.Answers[:1], []string{"yes", "seal"}
		words = append(words, "yes g2", "seal g2", "open g2", "yes g2", "seal g2")
	case 3:
		b.Attempts, b.Answers, f.Duplicates, b.Retries = 2, b.Answers[:1], 0, 0
		words = append(words, "yes a2", "seal a2", "open a2", "yes a2")
	}
	for _, word := range rapid.SliceOfN(rapid.SampledFrom(append(words, "append")), 1, 4).Draw(t, "events") {
		if _, err := Parse(strings.Join(append(typed, word), ",")); err == nil {
			typed = append(typed, word)
		}
	}
	order, err := Parse(strings.Join(typed, ","))
	if err != nil {
		t.Skip(err)
	}
	return config, order
}

func BenchmarkFind(b *testing.B) {
	var chain, attempts []string
	for n := 1; n <= 20; n++ {
		chain = append(chain, fmt.Sprintf("yes g%d, seal g%d", n, n))
		attempts = append(attempts, fmt.Sprintf("seal a%d, yes a%d", n, n))
	}
	for _, c := range [][3]string{
		{"restart", "", "seal, yes, restart planner, yes"},
		{"three faults", "", "yes, no, seal, yes, yes g2, unknown g2, seal g2, yes"},
		{"impossible", "", "yes, yes, yes, seal, yes g2, yes g2, yes g2, yes g2, seal g2, yes, yes"},
		{"20 generations", "bounds.generations=20", strings.Join(chain, ",")},
		{"20 attempts", "bounds.attempts=20", strings.Join(attempts, ",")},
		{"5 attempts, 1 fault", "bounds.attempts=5", "yes a1, yes a1, yes a1, yes a2, yes a2, yes a3, seal a4, yes a5"},
		{"impossible at the limit", "", strings.Repeat("yes, no,", 50)},
		{"30 duplicates", "faults.duplicates=100", "seal" + strings.Repeat(", yes", 30)},
	} {
		b.Run(c[0], func(b *testing.B) {
			for b.Loop() {
				if _, err := Find(b.Context(), config(b, c[1]), nil, mustParse(b, c[2])); err != nil && !strings.HasPrefix(c[0], "impossible") {
					b.Fatal(err)
				}
			}
		})
	}
}

func ExampleFind() {
	order, _ := Parse("yes, seal, yes")
	history, _ := Find(context.Background(), fence.Default(), nil, order)
	for i, outcome := range history.Outcomes {
		fmt.Println(order[i], outcome.Result)
	}
	// Output:
	// yes accept
	// seal 1
	// yes reject
}
