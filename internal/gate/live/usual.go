package live

import "github.com/fencesim/fencesim/model/fence"

// UsualCalls lists calls that take a gate down each of its main paths, all on one attempt.
func UsualCalls(attempt int) []Request {
	first := fence.Generation{Attempt: attempt, Number: 1}
	second := fence.Generation{Attempt: attempt, Number: 2}
	var requests []Request
	for _, in := range []fence.Input{
		{Kind: fence.Open, Gen: first},
		{Kind: fence.Label, Gen: first, Answer: fence.No},
		{Kind: fence.Label, Gen: first, Answer: fence.Yes},
		{Kind: fence.Label, Gen: first, Answer: fence.Yes},
		{Kind: fence.Seal, Gen: first},
		{Kind: fence.Seal, Gen: second},
		{Kind: fence.Open, Gen: second},
		{Kind: fence.Label, Gen: second, Answer: fence.Yes},
		{Kind: fence.Background},
	} {
		requests = append(requests, request(in))
	}
	return requests
}
