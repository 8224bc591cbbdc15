package probe

import (
	"fmt"
	"slices"
	"strings"
)

// requestIDs lists the ids of a file as they come. Matching them up afterwards, in a map of the
// right size, is much faster than growing one.
type requestIDs struct {
	text strings.Builder // all of them, end to end
	ends []int
}

// add returns a place in the list. Neighbouring rows of one request share theirs.
func (ids *requestIDs) add(id []byte) int32 {
	last := int32(len(ids.ends) - 1)
	if last >= 0 && ids.at(last) == string(id) {
		return last
	}
	ids.text.Write(id)
	ids.ends = append(ids.ends, ids.text.Len())
	return last + 1
}

func (ids *requestIDs) at(place int32) string {
	start := 0
	if place > 0 {
		start = ids.ends[place-1]
	}
	return ids.text.String()[start:ids.ends[place]]
}

// number gives the request at each place a number, in the order of their first rows.
func (ids *requestIDs) number() (numbers []int32, requests int) {
	numbers = make([]int32, len(ids.ends))
	known := make(map[string]int32, len(numbers))
	for place := range int32(len(numbers)) {
		number, found := known[ids.at(place)]
		if !found {
			number = int32(len(known))
			known[ids.at(place)] = number
		}
		numbers[place] = number
	}
	return numbers, len(known)
}

// eachRequest hands over the attempts of each request in order, whatever the order of the rows.
// It stops at the first request that no loop can have made.
func (r *record) eachRequest(visit func([]attempt)) error {
	numbers, requests := r.ids.number()

	// A counting sort: ends[n] moves from the start of request n's rows to their end.
	ends := make([]int32, requests+1)
	first := int32(1) // or 0, for a loop that counts from there
	for _, a := range r.attempts {
		ends[numbers[a.id]+1]++
		first = min(first, a.index)
	}
	for n := range requests {
		ends[n+1] += ends[n]
	}
	rows := make([]int32, len(r.attempts))
	for row, a := range r.attempts {
		rows[ends[numbers[a.id]]] = int32(row)
		ends[numbers[a.id]]++
	}

	var request []attempt
	start := int32(0)
	for _, end := range ends[:requests] {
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
	return fmt.Errorf("%s:%d: request %.80q %s", r.file, a.line, r.ids.at(a.id), fmt.Sprintf(format, args...))
}
