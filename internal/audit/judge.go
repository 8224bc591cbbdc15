package audit

import (
	"encoding/binary"

	"github.com/anishathalye/porcupine"

	"github.com/fencesim/fencesim/model/fence"
)

// states is a set of the specification's states, by their places in fence.AnyRecord.
type states uint8

const (
	absent             states = 1 << 0
	sealedUnauthorized states = 1 << 3
	sealedAuthorized   states = 1 << 4
	anyState           states = 1<<5 - 1
)

func (s states) records() (records []any) {
	for i, record := range fence.AnyRecord {
		if s&(1<<i) != 0 {
			records = append(records, record)
		}
	}
	return records
}

// A judge asks porcupine once for each shape of history: the classes of its operations, and which
// of them precede which.
type judge struct {
	contract fence.Contract
	verdicts map[string]bool
	shape    []byte
	scratch  []operation
}

const mostShapes = 1 << 17

func (j *judge) linearizable(starts states, history []operation) bool {
	if starts == 0 {
		return false
	}
	j.shape = append(j.shape[:0], byte(starts))
	for i := range history {
		var after uint64
		for k := range history {
			if history[k].end < history[i].start {
				after |= 1 << k
			}
		}
		c := history[i].class
		j.shape = binary.AppendUvarint(append(j.shape, byte(c.op)<<4|byte(c.answer), byte(c.outcome)<<4|byte(min(c.auths, 2))), after)
	}
	verdict, known := j.verdicts[string(j.shape)]
	if !known {
		if j.verdicts == nil || len(j.verdicts) == mostShapes {
			j.verdicts = map[string]bool{}
		}
		verdict = porcupine.CheckOperations(j.contract.Specification().Porcupine(starts.records()...), forPorcupine(history))
		j.verdicts[string(j.shape)] = verdict
	}
	return verdict
}

func forPorcupine(history []operation) []porcupine.Operation {
	all := make([]porcupine.Operation, len(history))
	for i, o := range history {
		all[i] = porcupine.Operation{Input: o.input(), Output: o.output(), Call: o.start, Return: o.end}
	}
	return all
}

// history is a generation's operations, and whatever unread lines could add that start at the horizon
// or later. So if it is not linearizable, no such line can make it so. It is valid until the next call.
func (j *judge) history(g *generation, horizon int64) []operation {
	j.scratch = g.digest.operations(j.scratch[:0], j.contract.Accept == fence.AcceptCloses)
	if horizon != forever {
		for _, c := range [...]class{{op: opOpen}, {op: opLabel, answer: yes}, {op: opSeal}} {
			j.scratch = append(j.scratch, operation{class: c, start: horizon, end: forever})
		}
	}
	return j.scratch
}

// bad says that a generation breaks some property, whatever starts at the horizon or later.
func (j *judge) bad(g *generation, horizon int64) bool {
	if j.contract.Waives(fence.Linearizable) {
		return g.breaches(j.contract, horizon) != nil
	}
	// Calls that break any other property cannot be linearized either.
	return g.compensated != nil && !j.contract.Waives(fence.AtMostOneCompensation) ||
		g.sealedByLane(horizon) && !j.contract.Waives(fence.OnlyPlannerOpensAndSeals) ||
		!j.linearizable(g.starts(), j.history(g, horizon))
}

// ends gives the states that a sealed generation can be left in.
func (j *judge) ends(g *generation, starts states) (ends states) {
	history := append(j.history(g, forever), operation{class: class{op: opRead, outcome: readSealed}, start: forever, end: forever})
	for auths, state := range [...]states{sealedUnauthorized, sealedAuthorized} {
		history[len(history)-1].auths = int32(auths)
		if j.linearizable(starts, history) {
			ends |= state
		}
	}
	return ends
}
