package proof

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// A refusal says that the model does not meet a condition of the argument.
type refusal struct {
	// bound is the key of the bound that has to remain, or everyBound, or noBound.
	bound  string
	reason string
}

const (
	// everyBound is for a model of a kind that the argument knows nothing about.
	everyBound = "every"
	// noBound is for a proof that gave up, and that no bound would rescue.
	noBound = ""
)

func (r refusal) Error() string { return r.reason }

// refuse ends the proof that is running.
func refuse(bound, format string, args ...any) {
	sim.Abort(refusal{bound, fmt.Sprintf(format, args...)})
}

// admitModel refuses a model that uses more of package sim than the argument accounts for.
func admitModel(model *sim.Model[fence.Input]) {
	if model.Time != nil {
		refuse(everyBound, "the proof does not cover a model with a clock")
	}
	admitFields(model, "Properties", "Ratio", "Faults", "Optional", "Route", "Name", "Droppable", "AssumePure")
}

// admitTable does the same for what shows only once the model is compiled.
func admitTable(table *sim.Table) {
	if table.Err() != nil {
		sim.Abort(table.Err())
	}
	admitFields(table, "Properties", "Ratio", "Parts", "Faults", "Restarts", "Duplicates", "Drops")
	for _, part := range table.Parts {
		admitFields(part, "Address", "Index")
		if part.Starts() > 1 {
			refuse(everyBound, "the proof does not cover a node with several starts")
		}
	}
}

// admitInput does the same for a message or a step. An ordered message, for one, is refused,
// because one more message in front of it could keep it from arriving.
func admitInput(input *sim.Input) {
	admitFields(input, "ID", "Kind", "Value", "To", "From", "Fault", "Droppable", "Together")
	if !slices.Contains([]sim.StepKind{sim.Deliver, sim.Own, sim.Restart}, input.Kind) {
		refuse(everyBound, "the proof does not cover a step of the kind %q", input.Kind)
	}
}

// admitFields lists what is known and not what is forbidden, so a feature that package sim gains
// is refused until someone has thought about it.
func admitFields(pointer any, known ...string) {
	value := reflect.ValueOf(pointer).Elem()
	for i := range value.NumField() {
		if value.Field(i).IsZero() {
			continue
		}
		if field := value.Type().Field(i); field.IsExported() && !slices.Contains(known, field.Name) {
			refuse(everyBound, "the proof does not cover a model that uses sim's %s", field.Name)
		}
	}
}
