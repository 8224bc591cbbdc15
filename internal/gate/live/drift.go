package live

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fencesim/fencesim/model/fence"
)

// oddWait falls short of the long jump in every unit of time.
const oddWait = fence.LongWait - 23*time.Hour - time.Minute - time.Second - tick

// A drift is a measure of time that timeText does not know, such as an age. It may be in the words of a
// response, or in these fields of the dump.
type drift struct {
	exists bool
	fields map[string]string
}

// drifts finds what still changes during the last day of the long jump, or in each year after it.
func (t *trial) drifts() drift {
	if t.drift != nil {
		return *t.drift
	}
	t.drift = &drift{}
	lastKnown := slices.Max(append(t.likely(), 0))
	if t.goesAlike(0, fence.LongWait) || lastKnown < oddWait && t.goesAlike(lastKnown, fence.LongWait) {
		return *t.drift
	}
	*t.drift = t.driftsYearly()
	if !t.goesAlike(oddWait, fence.LongWait) {
		daily := t.differences(oddWait, fence.LongWait)
		maps.Copy(daily, t.drift.fields)
		*t.drift = drift{true, daily}
	}
	return *t.drift
}

// driftsYearly finds such a measure as the year in the number of an invoice. That takes further jumps, so
// one trial that has none stands for all of its kind.
func (t *trial) driftsYearly() drift {
	const year = fence.LongWait
	steady := fmt.Sprint("no yearly drift in ", t.kinds())
	if !t.supply.jumps.hasNew([]string{steady}) || t.farthest(t.from) < 3*year {
		return drift{}
	}
	if t.goesAlike(year, 2*year) || t.goesAlike(2*year, 3*year) {
		t.supply.jumps.note(steady)
		return drift{}
	}
	second, third := t.differences(year, 2*year), t.differences(2*year, 3*year)
	maps.DeleteFunc(third, func(field, _ string) bool { return second[field] == "" })
	return drift{true, third}
}

// differences has the value, after the second jump, of each field of the dump that is not as after the first.
func (t *trial) differences(a, b time.Duration) map[string]string {
	before, after := fields(t.at(a).dump), fields(t.at(b).dump)
	for field := range before {
		after[field] += ""
	}
	maps.DeleteFunc(after, func(field, value string) bool {
		return strings.Contains(field, UnfinishedKey) || t.timeless(value) == t.timeless(before[field])
	})
	return after
}

// steadyDifferences leaves out of those the fields that drift. A key may drift too, so no field counts that only one dump has.
func (t *trial) steadyDifferences(a, b time.Duration) map[string]string {
	all := t.differences(a, b)
	if drift := t.drifts(); drift.exists {
		before := fields(t.at(a).dump)
		maps.DeleteFunc(all, func(field, value string) bool { return drift.fields[field] != "" || value == "" || before[field] == "" })
	}
	return all
}

// driftsAlike is goesAlike for a trial in which something drifts.
func (t *trial) driftsAlike(a, b time.Duration) bool {
	return t.decidesAlike(a, b) && (t.onStore() || len(t.steadyDifferences(a, b)) == 0)
}
