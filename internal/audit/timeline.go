package audit

import (
	"fmt"
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim/linear"
)

// Timeline gives porcupine a finding's lines, one operation for each, to judge or to draw.
// They hold only words of the specification, whatever the finding was read from.
func (f Finding) Timeline() (porcupine.Model, []porcupine.Operation) {
	var starts []any
	for _, start := range f.Starts {
		starts = append(starts, fence.Record{Status: fence.Status(max(0, slices.Index(statusWords, start.Status))), Auths: start.Auths})
	}
	operations := make([]porcupine.Operation, len(f.Lines))
	for i, line := range f.Lines {
		operations[i] = porcupine.Operation{Input: line.input(), Output: line.output(), Call: int64(line.From), Return: int64(line.To)}
	}
	return fence.Specification.Porcupine(starts...), operations
}

func (l Line) input() fence.Call {
	for _, word := range answerWords {
		if label := (fence.Call{Kind: fence.Label, Answer: fence.Answer(word)}); label.String() == l.Call {
			return label
		}
	}
	return fence.Call{Kind: fence.Kind(opWords[max(0, slices.Index(opWords, l.Call))])}
}

func (l Line) output() any {
	var auths int
	for status, word := range statusWords {
		if _, err := fmt.Sscanf(l.Returns, word+", auths %d", &auths); err == nil {
			return fence.Record{Status: fence.Status(status), Auths: auths}
		}
	}
	switch _, err := fmt.Sscan(l.Returns, &auths); {
	case err == nil:
		return auths
	case l.Returns == fence.Done:
		return fence.Done
	case slices.Contains(resultWords, l.Returns):
		return fence.Result(l.Returns)
	}
	return linear.Unknown{}
}
