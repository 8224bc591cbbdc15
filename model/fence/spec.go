package fence

import (
	"fmt"

	"github.com/anishathalye/porcupine"

	"github.com/fencesim/fencesim/sim/linear"
)

// A Call is an input of the sequential specification. An open returns Done, a seal its auth count
// as an int, and a label its Result.
type Call struct {
	Kind   Kind // Open, Label or Seal
	Answer Answer
}

func (c Call) String() string {
	if c.Kind == Label {
		return fmt.Sprintf("label(%s)", c.Answer)
	}
	return string(c.Kind)
}

// Done is what an open returns.
const Done = "done"

// Specification is how one generation behaves when it takes one call at a time. Its state is a
// Record without compensations.
var Specification = linear.Spec{
	Model: porcupine.Model{
		Init:              func() any { return Record{} },
		Step:              func(state, call, output any) (bool, any) { return specify(state.(Record), call.(Call), output) },
		DescribeOperation: func(call, output any) string { return fmt.Sprintf("%v → %v", call, output) },
		DescribeState: func(state any) string {
			return fmt.Sprintf("%s, auths %d", state.(Record).Status, state.(Record).Auths)
		},
	},
	Outputs: func(call any) []any {
		switch call.(Call).Kind {
		case Open:
			return []any{Done}
		case Seal:
			return []any{0, 1}
		}
		return []any{Accept, Duplicate, Reject}
	},
}

func specify(r Record, call Call, output any) (allowed bool, next Record) {
	yes := call.Answer == Yes
	switch {
	case call.Kind == Open:
		r.Status = max(r.Status, StatusOpen)
		return true, r
	case call.Kind == Seal:
		r.Status = StatusSealed
		return output == r.Auths, r
	case yes && r.Status == StatusOpen && r.Auths == 0:
		r.Auths = 1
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
	if in.Kind == RogueSeal {
		call.Kind = Seal
	}
	return linear.Event{Partition: in.Gen, Input: call, Output: output, Place: place}
}

func (r Reply) output(call Input) any {
	switch call.Kind {
	case Open:
		return Done
	case Label:
		return r.Result
	}
	return r.Auths
}
