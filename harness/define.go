package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fencesim/fencesim/internal/distinct"
	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/internal/shell"
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/timed"
)

// A Definition is a protocol whose settings are a struct of type S, and whose model has inputs of
// type M. Only Name and Model are required.
//
// A field of S is a setting if it has a json tag, which is its key for --set and in a scenario file.
// The tags min and max bound a number, oneof lists the words of a string, and doc says what it is:
//
//	type settings struct {
//		N int `json:"n" min:"1" max:"16" doc:"Resource managers."`
//	}
type Definition[S any, M comparable] struct {
	// Name is that of the program, and About says in a sentence what it checks.
	Name, About string
	// Defaults are the settings that nobody has set.
	Defaults S
	// Model builds a fresh model. It is called many times, also from several goroutines at once.
	Model func(S) *sim.Model[M]

	// Validate refuses settings that are wrong together, though each is within its tags.
	Validate func(S) error
	// Timing changes the plan by which simulate draws delays and faults.
	Timing func(S, *timed.Plan)
	// Calls lets porcupine confirm and draw what a linear.Monitor in the model finds.
	Calls *Calls
}

// Define returns the protocol of a definition.
func Define[S any, M comparable](d Definition[S, M]) Protocol {
	files := input.Sources[Scenario]{Parse: d.parse}
	var help []reports.Term
	for _, setting := range input.Settings(d.Defaults) {
		help = append(help, reports.Term{Label: setting.Assignment(), Text: setting.Tag.Get("doc")})
	}
	return Protocol{
		Name: d.Name, About: d.About, Settings: help, Parses: files.Parses, Restore: d.restore,
		Load: func(_ Use, sources, assignments []string) (all []Scenario, err error) {
			if len(sources) == 0 {
				all = make([]Scenario, 1)
				all[0], err = d.scenario(origin{name: d.Name}, d.Defaults, assignments...)
				return all, err
			}
			all, err = files.Load(sources)
			var names, paths []string
			for i := 0; i < len(all) && err == nil; i++ {
				all[i], err = all[i].With(assignments...)
				names = append(names, all[i].Name)
				paths = append(paths, all[i].Source)
			}
			for i, name := range distinct.ByFile(names, paths) {
				all[i].Name = name
			}
			return all, err
		},
		LoadTrace: func(file string, assignments []string) (Trace, error) {
			trace, err := input.LoadTrace(file, d.parseTrace)
			return trace.with(assignments, err)
		},
		Open: func(source string, assignments []string) (Trace, error) {
			trace, err := input.OpenTrace(source, files, d.parseTrace, func(s Scenario) Trace { return Trace{Scenario: s} })
			return trace.with(assignments, err)
		},
	}
}

// with applies assignments to a trace that was read without an error.
func (t Trace) with(assignments []string, err error) (Trace, error) {
	if err == nil {
		t.Scenario, err = t.Scenario.With(assignments...)
	}
	return t, err
}

// An origin says where some settings came from.
type origin struct {
	name, source string
	changed      bool
}

// parse reads a scenario file, which has the settings as its keys.
func (d Definition[S, M]) parse(file string, data []byte) (Scenario, error) {
	settings := d.Defaults
	if err := input.Decode(file, data, &settings); err != nil {
		return Scenario{}, err
	}
	return d.scenario(origin{name: strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), source: file}, settings)
}

func (d Definition[S, M]) parseTrace(file string, data []byte) (Trace, error) {
	saved := struct {
		Format   int       `json:"format" min:"1" max:"1"`
		Settings S         `json:"scenario"`
		Steps    []string  `json:"steps"`
		TimesMS  []float64 `json:"times_ms"`
	}{Settings: d.Defaults}
	if err := input.Decode(file, data, &saved); err != nil {
		return Trace{}, err
	}
	if saved.Format == 0 || saved.Steps == nil {
		return Trace{}, input.NotATrace(file)
	}
	scenario, err := d.scenario(origin{name: d.Name, source: file}, saved.Settings)
	return Trace{Scenario: scenario, Steps: saved.Steps, TimesMS: saved.TimesMS}, err
}

func (d Definition[S, M]) restore(result *reports.Result) (Scenario, error) {
	settings := d.Defaults
	if result.Settings == nil || input.Decode("settings.json", result.Settings, &settings) != nil {
		return Scenario{}, fmt.Errorf("it is not a result of %s", d.Name)
	}
	return d.scenario(origin{name: result.Scenario, source: result.Scenario}, settings)
}

// scenario is the protocol with these settings, after the assignments.
func (d Definition[S, M]) scenario(from origin, settings S, assignments ...string) (s Scenario, err error) {
	for _, assignment := range assignments {
		if err := input.Set(assignment, &settings); err != nil {
			return s, &input.BadAssignment{Assignment: assignment, Cause: err}
		}
		from.changed = true
	}
	s = Scenario{Name: from.name, Source: from.source, Changed: from.changed, Account: needsEveryWitness}
	if len(input.Differences(settings, d.Defaults)) == 0 { // under other settings it may be false
		s.About = d.About
	}
	if d.Validate != nil {
		if err := d.Validate(settings); err != nil {
			return s, s.fault(err)
		}
	}
	s.Saved, err = json.Marshal(settings)
	s.Setup = reports.Setup{Settings: s.Saved, Terms: []reports.Term{{Label: "settings", Text: settingsPhrase(settings)}}}
	s.Identity = map[string]any{"the scenarios": []any{s.Name, s.Saved}}
	s.Repeat = d.Name + " replay" + shell.Flags("--set", input.Differences(settings, d.Defaults))
	s.Choices = func() []reports.Choice { return ChoicesOf(settings, d.Defaults) }
	s.Calls = d.Calls
	s.Build = func(Use) System { return d.build(settings) }
	s.With = func(more ...string) (Scenario, error) { return d.scenario(from, settings, more...) }
	s.Clock = func() Clock { return d.clock(settings) }
	s.Order = func(text string) (Order, error) { return orderOfSteps(s, text) }
	return s, err
}

func (d Definition[S, M]) build(settings S) System {
	table := d.Model(settings).Table()
	if table.Err() != nil {
		sim.Abort(table.Err())
	}
	return System{table, Pure}
}

// ChoicesOf lists the settings of a struct that have few enough values for a menu.
func ChoicesOf(settings, defaults any) (choices []reports.Choice) {
	usual := input.Settings(defaults)
	for i, setting := range input.Settings(settings) {
		if values := setting.Values(); values != nil {
			choices = append(choices, reports.Choice{Key: setting.Key, Value: setting.Text(), Values: values, Default: usual[i].Text(), Doc: setting.Tag.Get("doc")})
		}
	}
	return choices
}

func settingsPhrase(settings any) string {
	var assignments []string
	for _, setting := range input.Settings(settings) {
		assignments = append(assignments, setting.Assignment())
	}
	return cmp.Or(strings.Join(assignments, ", "), "none")
}

// needsEveryWitness is the Account of a model that declares its witnesses to guard against an empty pass.
func needsEveryWitness(table *sim.Table, marks sim.Marks, _ Extent) (account Account) {
	for i, property := range table.Properties {
		if property.Kind == sim.Sometimes && !marks.Has(i) {
			account.Untested = append(account.Untested, verdict.Gap("no history reached the witness "+property.Name))
		}
	}
	if table.Breakable() == 0 {
		account.Untested = append(account.Untested, "the model has no property that could break")
	}
	return account
}

// clock is a fast network whose nodes act at about its pace, so that steps often overtake each other.
func (d Definition[S, M]) clock(settings S) Clock {
	plan := timed.Plan{Copies: 1, MaxSteps: 1000, Duplicates: 0.02, Drops: 0.02, Redelivery: "mean 50ms", Downtime: "mean 50ms", Rule: defaultRule}
	if d.Timing != nil {
		d.Timing(settings, &plan)
	}
	return Clock{Plan: plan, Runs: 100_000, Size: 1}
}

func defaultRule(in *sim.Input) timed.Rule {
	// Each input is a kind of its own, so that a hunt can make any one of them slow.
	rule := timed.Rule{Kind: fmt.Sprint(in.Kind, in.To[0].Address, in.Value), Delay: "mean 50ms", Chance: 0.1}
	switch in.Kind {
	case sim.Deliver:
		rule.Delay = "median 5ms p99 50ms"
	case sim.Restart, sim.Crash, sim.Cut:
		rule.Delay = "mean 500ms"
	}
	return rule
}
