package probe

import (
	"fmt"
	"slices"
)

// eachRequest hands over the attempts of each request in order, whatever the order of the rows.
// It stops at the first request that no loop can have made.
func (r *record) eachRequest(visit func([]attempt)) error {
	// A counting sort: ends[n] moves from the start of request n's rows to their end.
	ends := make([]int32, len(r.requests)+1)
	first := int32(1) // or 0, for a loop that counts from there
	for _, a := range r.attempts {
		ends[a.request+1]++
		first = min(first, a.index)
	}
	for n := range len(r.requests) {
		ends[n+1] += ends[n]
	}
	rows := make([]int32, len(r.attempts))
	for row, a := range r.attempts {
		rows[ends[a.request]] = int32(row)
		ends[a.request]++
	}

	var request []attempt
	start := int32(0)
	for _, end := range ends[:len(r.requests)] {
		request = request[:0]
		for _, row := range rows[start:end] {
			request = append(request, r.attempts[row])
		}
		slices.SortStableFunc(request, func(a, b attempt) int { return int(a.index - b.index) })
		if err := r.checkSequence(request, first); err != nil {
			return err
		}
		visit(request)
		start = end
	}
	return nil
}

func (r *record) checkSequence(request []attempt, first int32) error {
	for i, a := range request {
		switch want := first + int32(i); {
		case a.index < want:
			return r.fault(a, "has attempt %d here and on line %d; each request needs an id of its own", a.index, request[i-1].line)
		case a.index > want:
			return r.fault(a, "has attempt %d, but no row for attempt %d", a.index, want)
		case i > 0 && request[i-1].outcome() != Retry:
			return r.fault(a, "goes on after it ended with %s on line %d", request[i-1].outcome(), request[i-1].line)
		}
	}
	return nil
}

func (r *record) fault(a attempt, format string, args ...any) error {
	var name string
	for id, number := range r.requests {
		if number == a.request {
			name = id
		}
	}
	return fmt.Errorf("%s:%d: request %.80q %s", r.file, a.line, name, fmt.Sprintf(format, args...))
}
