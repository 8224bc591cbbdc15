package proof

import (
	"context"
	"flag"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/symbolic"
)

func init() {
	_ = flag.Set("rapid.seed", "1")
	if os.Getenv("CI") != "true" {
		_ = flag.Set("rapid.checks", "15")
	}
}

func proverOf(config fence.Config) Prover { return Prover{Config: config, Finite: fence.Default()} }

func search(table *sim.Table, options sim.Options) (sim.Result, error) {
	return symbolic.Search(context.Background(), table, options)
}

// check covers a finite config with no help from the proof.
func check(config fence.Config) (broken []string, err error) {
	table := fence.System{Config: config}.Model().Table()
	found, err := search(table, sim.Options{NoPaths: true})
	for i := range (found.Marks & table.Breakable()).All() {
		broken = append(broken, table.Properties[i].Name)
	}
	return broken, err
}

// requireDecided checks that each property is either proved or broken by the proof's instance.
func requireDecided(t rapid.TB, proof Proof) {
	t.Helper()
	broken, err := check(proof.Instance)
	if err != nil {
		t.Fatal(err)
	}
	for _, property := range (fence.System{Config: proof.Instance}).Model().Properties {
		if property.Kind != sim.Sometimes && slices.Contains(proof.Holds, property.Name) == slices.Contains(broken, property.Name) {
			t.Fatalf("%s is both or neither: the proof has %v, and its instance breaks %v; %s", property.Name, proof.Holds, broken, proof.Why)
		}
	}
}

// drawDesign leaves most limits at their least, since a fault that is off is what lets a broken design hold.
func drawDesign(t *rapid.T) fence.Config {
	config := fence.Config{Design: fence.Default().Design}
	for _, choice := range rapid.SliceOfN(rapid.SampledFrom(config.Design.Choices()), 0, 3).Draw(t, "choices") {
		config.Design = config.Design.With(choice.Key, rapid.SampledFrom(choice.Values[1:]).Draw(t, choice.Key))
	}
	answers := rapid.SliceOfNDistinct(rapid.SampledFrom(fence.Default().Bounds.Answers), 1, 2, rapid.ID).Draw(t, "answers")
	config.Bounds = fence.Bounds{Attempts: 1, Generations: 1, Answers: answers}
	return config
}

func TestVerdictsForAnyNumberMatchThoseForSome(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		config := drawDesign(t)
		limits := config.Limits()
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(limits)-1), 0, 2).Draw(t, "finite") {
			*limits[i].Value++
		}
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(limits)-1), 1, 3).Draw(t, "any") {
			*limits[i].Value = fence.Any
		}
		proof, err := proverOf(config).Prove(t.Context(), check)
		if err != nil {
			t.Fatal(err)
		}
		if proof.Covered.Unbounded() == nil {
			return
		}

		requireDecided(t, proof)
		some := proof.Covered
		for _, l := range some.Limits() {
			if *l.Value == fence.Any {
				least := bit(l.Key == fence.AttemptsKey || l.Key == fence.GenerationsKey)
				*l.Value = least + rapid.IntRange(0, 2).Draw(t, l.Key)
			}
		}
		// An outline is not told what breaks, so its finer rounds get the chance to prove that too.
		outline, err := proverOf(config).Outline(t.Context())
		if err != nil || !slices.Equal(outline.Holds, proof.Holds) {
			t.Fatalf("the proof has %v, and its outline %v; %v", proof.Holds, outline.Holds, err)
		}
		broken, err := check(some)
		if err != nil || slices.ContainsFunc(broken, func(name string) bool { return slices.Contains(proof.Holds, name) }) {
			t.Fatalf("the proof has %v, but %+v breaks %v; %v", proof.Holds, some, broken, err)
		}
	})
}

func TestShortcutFindsWhatASearchDoes(t *testing.T) {
	t.Parallel()
	taken := 0
	rapid.Check(t, func(t *rapid.T) {
		config := drawDesign(t)
		limits := config.Limits()[2:]
		*limits[rapid.IntRange(0, len(limits)-1).Draw(t, "limit")].Value++
		size := rapid.SampledFrom([][2]int{{1, 6}, {2, 3}, {4, 1}}).Draw(t, "size")
		config.Bounds.Attempts = size[0]
		config.Bounds.Generations = size[1]
		if fence.NewSystem(config, nil, fence.ToCover).Gate.Scope() != fence.OneGeneration && size[1] > 1 {
			t.Skip("the search would be slow")
		}

		taken += bit(compareShortcut(t, config))
	})
	if taken == 0 {
		t.Error("the shortcut was never taken")
	}
}

// The TTLs lie on both sides of those at which a design begins to hold.
func TestShortcutInTimeFindsWhatASearchDoes(t *testing.T) {
	t.Parallel()
	taken := 0
	rapid.Check(t, func(t *rapid.T) {
		config := fence.Config{Design: fence.Default().Design, Bounds: fence.Bounds{Answers: []fence.Answer{fence.Yes}, MaxDelay: "10s"}}
		choice := rapid.SampledFrom([][2]string{
			{"seal", "own-clock"}, {"seal", "after-open"}, {"seal", "after-label"}, {"advice", "late-yes"}, {"compensation", "outbox-keyed"},
		}).Draw(t, "choice")
		config.Design = config.Design.With(choice[0], choice[1])
		config.Design.TombstoneTTL = rapid.SampledFrom([]fence.TTL{"31s", "21s", "11s", "9s"}).Draw(t, "TTL")
		limits := config.Limits()[2:]
		*limits[rapid.IntRange(0, len(limits)-1).Draw(t, "limit")].Value++
		size := rapid.SampledFrom([][2]int{{1, 4}, {2, 1}}).Draw(t, "size")
		config.Bounds.Attempts = size[0]
		config.Bounds.Generations = size[1]
		taken += bit(compareShortcut(t, config))
	})
	if taken == 0 {
		t.Error("the shortcut was never taken")
	}
}

func compareShortcut(t *rapid.T, config fence.Config) (taken bool) {
	table := fence.System{Config: config}.Model().Table()
	p := proverOf(config)
	p.eager = true
	got, ok, err := p.Shortcut(t.Context(), table, search)
	if err != nil {
		t.Fatal(err)
	}
	if !ok {
		return false
	}
	want, err := search(table, sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	verdicts := table.Breakable() | table.Marks(fence.LateYesArrives)
	if got.Marks&verdicts != want.Marks&verdicts || got.Marks&^want.Marks != 0 {
		t.Fatalf("the shortcut marks %b, and the search %b", got.Marks, want.Marks)
	}
	for property, path := range want.Paths {
		if len(got.Paths[property]) != len(path) {
			t.Errorf("%s: %d steps, but the shortest has %d", table.Properties[property].Name, len(got.Paths[property]), len(path))
		}
	}
	return true
}

func TestManyAttemptsComeToRestByTheShortestWay(t *testing.T) {
	t.Parallel()
	played := 0
	rapid.Check(t, func(t *rapid.T) {
		config := drawDesign(t)
		config.Design = fence.Default().Design.With("seal", "after-label")
		limits := config.Limits()[1:]
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(limits)-1), 1, 3).Draw(t, "limits") {
			*limits[i].Value++
		}
		f := restFinder{table: fence.System{Config: config}.Model().Table(), attempts: 2, keepGoing: func() {}}
		config.Bounds.Attempts = f.attempts
		table := fence.System{Config: config}.Model().Table()
		want, err := search(table, sim.Options{Until: table.Marks(fence.EveryGenerationSeals)})
		if err != nil {
			t.Fatal(err)
		}
		for property, shortest := range want.Paths {
			f.property = property
			path, marks := playOn(table, f.find())
			played += bit(marks.Has(property))
			if marks.Has(property) && len(path) != len(shortest) {
				t.Fatalf("%v is longer than %v", table.Names(path), table.Names(shortest))
			}
		}
	})
	if played == 0 {
		t.Errorf("only %d histories could be played", played)
	}
}
