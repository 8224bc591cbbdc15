// Package scenarios loads what fencesim checks: scenario files, the bundled scenarios, and saved traces.
package scenarios

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fencesim/fencesim/internal/fence/timing"
	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/model/fence"
)

// Format is the version of the scenario and trace files that this release writes.
const Format = 1

// maxGenerations is the limit on attempts times generations in any scenario.
const maxGenerations = 200_000

// A Scenario is a design, the bounds to check it within, and what should come of that.
type Scenario struct {
	Format int    `json:"format" min:"1" max:"1" doc:"The version of this file format."`
	Name   string `json:"name" doc:"The default is the file's name without its ending."`
	About  string `json:"about,omitempty" doc:"One sentence for a report. It is dropped if the design is overridden."`
	fence.Config
	Expect Expect        `json:"expect,omitzero" doc:"What a completed check of this file should find."`
	Orders []NamedOrder  `json:"orders,omitempty" max:"1000" doc:"Orders of events that a check plays, and what should come of each."`
	Timing timing.Timing `json:"timing,omitzero" doc:"Delays and timers for simulate."`

	// Source is the file that it came from, or its bundled name.
	Source string `json:"-"`
	// Changed says that it is no longer as written, so Expect does not apply.
	Changed bool `json:"-"`
	// Finite has, for each limit that is any, the number that it last had. A proof that cannot lift a bound keeps that.
	Finite fence.Config `json:"-"`
	// Gate is nil for the built-in gate.
	Gate fence.Supply `json:"-"`
	// Rung says that it is one of those that a gate meets when none is named, which go from small to
	// large. Only they have a Narrowing.
	Rung      bool      `json:"-"`
	Narrowing Narrowing `json:"-"`
	// SideBySide says that the gate can be checked in several scenarios at once.
	SideBySide bool `json:"-"`
}

// Expect is the outcome that counts as success.
type Expect struct {
	Violated []PropertyName `json:"violated" doc:"A check succeeds if exactly these properties break."`
}

// A PropertyName is the name of a property of the built-in gate.
type PropertyName string

// Words lists the valid names.
func (PropertyName) Words() (names []string) {
	for _, property := range fence.Properties {
		names = append(names, property.Name)
	}
	return append(names, fence.EverySealCompensated)
}

// UnmarshalText accepts only a valid name.
func (p *PropertyName) UnmarshalText(text []byte) error {
	i, err := input.Choose("property", string(text), p.Words())
	*p = PropertyName(p.Words()[i])
	return err
}

// Default returns what an empty file means.
func Default() Scenario {
	return Scenario{Format: Format, Name: "default", Source: "the default scenario", Config: fence.Default(), Finite: fence.Default(), Timing: timing.Default()}
}

// Parse reads a scenario in YAML or, if the file's name ends in .json, in JSON.
func Parse(file string, data []byte) (Scenario, error) {
	scenario := Default()
	scenario.Name = ""
	scenario.Source = file
	if err := input.Decode(file, data, &scenario); err != nil {
		return scenario, err
	}
	if strings.TrimSpace(scenario.Name) == "" {
		scenario.Name = strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	}
	return scenario, scenario.validate()
}

// With returns the scenario after assignments such as "design.fence=none". About is dropped with the
// design that it speaks of.
func (s Scenario) With(assignments ...string) (Scenario, error) {
	written := s
	for _, assignment := range assignments {
		s.Finite = s.Numbered(s.Finite)
		if err := input.Set(assignment, &s); err != nil {
			return s, &input.BadAssignment{Assignment: assignment, Cause: err}
		}
		s.Changed = true
	}
	if s.Design != written.Design && s.About == written.About {
		s.About = ""
	}
	return s, s.validate()
}

// Within refuses a scenario whose attempts times generations is above the limit for some purpose.
// One that is any counts with the number that it may have to keep.
func (s Scenario) Within(limit int, purpose string) error {
	finite := s.Numbered(s.Finite).Bounds
	if n := finite.Attempts * finite.Generations; n > limit {
		return fmt.Errorf("%s: bounds: attempts times generations is %d, above the limit of %d for %s", s.Source, n, limit, purpose)
	}
	return nil
}

func (s Scenario) validate() error {
	if err := s.Within(maxGenerations, "any scenario"); err != nil {
		return err
	}
	return s.validateOrders()
}
