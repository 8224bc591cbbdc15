package fence

import (
	"fmt"

	"github.com/anishathalye/porcupine"

	"github.com/fencesim/fencesim/sim/linear"
)

// A Call is an input of the sequential specification. An open returns Done, a seal its auth count
// as an int, a label its Result, and a read the Record.
type Call struct {
	Kind   Kind // Open, Label, Seal, ReadCall, or the name of an action
	Answer Answer
}

func (c Call) String() string {
	if c.Kind == Label {
		return fmt.Sprintf("label(%s)", c.Answer)
	}
	return string(c.Kind)
}

// ReadCall looks at a record. Only a recorded history has such calls.
const ReadCall Kind = "read"

const (
	// Done is what an open or an action returns, and a seal whose count was not recorded.
	Done = "done"
	// Refusal is what a seal returns that was declined.
	Refusal = "declined"
)

// AnyRecord lists the states of the specification. A generation first met in mid-life may be in any of them.
var AnyRecord = []any{
	Record{}, Record{Status: StatusOpen}, Record{Status: StatusOpen, Auths: 1}, Record{Status: StatusSealed}, Record{Status: StatusSealed, Auths: 1},
}

// Specification is how one generation behaves under the contract when it takes one call at a time.
// Its state is a Record without compensations.
func (c Contract) Specification() linear.Spec {
	return linear.Spec{
		Model: porcupine.Model{
			Init:              func() any { return Record{} },
			Step:              func(state, call, output any) (bool, any) { return c.specify(state.(Record), call.(Call), output) },
			DescribeOperation: func(call, output any) string { return fmt.Sprintf("%v → %s", call, Describe(output)) },
			DescribeState:     Describe,
		},
		Outputs: c.outputs,
		Advice:  func(call, output any) string { return c.Advice(call.(Call), output) },
	}
}

func (c Contract) outputs(call any) []any {
	switch kind := call.(Call).Kind; {
	case kind == Seal && c.Seal == SealMayDecline:
		return []any{0, 1, Refusal}
	case kind == Seal:
		return []any{0, 1}
	case kind == ReadCall:
		return AnyRecord
	case kind == Label:
		return []any{Accept, Duplicate, Reject}
	}
	return []any{Done}
}

// Describe words a state or an output of the specification.
func Describe(value any) string {
	if r, ok := value.(Record); ok {
		return fmt.Sprintf("%s, auths %d", r.Status, r.Auths)
	}
	return fmt.Sprint(value)
}

func (c Contract) specify(r Record, call Call, output any) (allowed bool, next Record) {
	yes := call.Answer == Yes
	switch {
	case c.Accept == AcceptCloses && r == Record{Status: StatusOpen, Auths: 1}: // An audit may try it as a start.
		return false, r
	case call.Kind == Open:
		r.Status = max(r.Status, StatusOpen)
		return true, r
	case call.Kind == Seal && output == Refusal:
		return c.Seal == SealMayDecline, r
	case call.Kind == Seal:
		r.Status = StatusSealed
		return output == r.Auths || output == Done, r
	case call.Kind == ReadCall:
		return output == r, r
	case call.Kind != Label: // An action changes neither the status nor the count.
		return true, r
	case output == Reject && c.Label == LabelMayRefuse:
		return true, r
	case yes && r.Status == StatusOpen && r.Auths == 0:
		r.Auths = 1
		if c.Accept == AcceptCloses {
			r.Status = StatusSealed
		}
		return output == Accept, r
	// Only the count authorizes a retry, and real gates rightly differ in how they answer a repeated yes.
	case yes && r.Status == StatusOpen:
		return output == Accept || output == Duplicate || output == Reject, r
	case yes && r.Status == StatusSealed && r.Auths == 1:
		return output == Duplicate || output == Reject, r
	}
	return output == Reject, r
}

// callEvent is the start of a call if output is nil, and otherwise its end.
func callEvent(in Input, place int, output any) linear.Event {
	call := Call{in.Kind, in.Answer}
	switch in.Kind {
	case RogueSeal:
		call.Kind = Seal
	case Act:
		call.Kind = Kind(in.Action)
	}
	return linear.Event{Partition: in.Gen, Input: call, Output: output, Place: place}
}

func (r Reply) output(call Input) any {
	switch {
	case call.Kind == Open, call.Kind == Act:
		return Done
	case call.Kind == Label:
		return r.Result
	case r.Declined:
		return Refusal
	}
	return r.Auths
}
