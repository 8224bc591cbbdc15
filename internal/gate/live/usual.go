package live

import (
	"slices"

	"github.com/fencesim/fencesim/model/fence"
)

// UsualCalls lists calls that take a gate down each of its main paths, all on one attempt.
func UsualCalls(attempt int, actions []string) []Request {
	first := fence.Generation{Attempt: attempt, Number: 1}
	second := fence.Generation{Attempt: attempt, Number: 2}
	var acts []fence.Input
	for _, name := range actions {
		acts = append(acts, fence.Input{Kind: fence.Act, Gen: first, Action: name})
	}
	var requests []Request
	for _, in := range slices.Concat([]fence.Input{{Kind: fence.Open, Gen: first}}, acts, []fence.Input{
		{Kind: fence.Label, Gen: first, Answer: fence.No},
		{Kind: fence.Label, Gen: first, Answer: fence.Yes},
		{Kind: fence.Label, Gen: first, Answer: fence.Yes},
		{Kind: fence.Seal, Gen: first},
		{Kind: fence.Seal, Gen: second},
		{Kind: fence.Open, Gen: second},
		{Kind: fence.Label, Gen: second, Answer: fence.Yes},
		{Kind: fence.Background},
	}, acts) {
		requests = append(requests, request(in))
	}
	return requests
}
