package live

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/sim"
)

// The limits past which a gate's states are taken never to repeat.
const (
	// maxValues is for one field of the dump, while all records stay the same.
	maxValues = 8
	// maxDumps is for whole dumps, while all records stay the same.
	maxDumps = 4096
	// maxResumes is for one call that runs with no other step in between.
	maxResumes = 100
	maxNodes   = 500_000
)

// UnfinishedKey is the last key of a dump in which a driver keeps what belongs to unfinished calls.
// That takes many values by nature, so it is not watched.
const UnfinishedKey = "~unfinished"

// data is the dump without that key.
func (v *view) data() string {
	data, _, cut := strings.Cut(v.dump, `,"`+UnfinishedKey+`":`)
	if cut {
		return data + "}"
	}
	return data
}

// watchGrowth aborts a search that would not end.
func (g *Gate) watchGrowth(n *node) {
	if !n.watched {
		n.watched = true
		g.watchDumps(n)
	}
	watchResumes(n)
	if len(g.nodes) > maxNodes {
		sim.Abort(verdict.Gap(fmt.Sprintf("the gate has over %d states, which is the limit: lower bounds.overlap or the other bounds", maxNodes)))
	}
}

// watchDumps finds a field of the dump that keeps changing while the records do not.
func (g *Gate) watchDumps(n *node) {
	records := fmt.Sprintf("%v %p", n.records, n.era)
	if g.dumps[records] == nil {
		g.dumps[records] = map[string]bool{}
	}
	dumps := g.dumps[records]
	dumps[n.data()] = true
	// Looking ever less often keeps the work linear.
	if count := len(dumps); count > maxValues && (count < 4*maxValues || count&(count-1) == 0) {
		if field, values := mostVaried(dumps); len(values) > maxValues || count >= maxDumps {
			sim.Abort(fmt.Errorf("the gate's dump never repeats: %s has had %d values (%s) while the records stayed the same\n"+
				"Leave clocks, counters, fresh ids and logs of past calls out of the dump, if they decide nothing.\nThe calls: %s",
				field, len(values), strings.Join(values[:min(3, len(values))], ", ")+", ...", n.path))
		}
	}
}

// watchResumes finds a call that goes on for ever without coming back to where it was.
func watchResumes(n *node) {
	resumes := 0
	for t := n.path; t != nil && t.resume && t.Input == n.path.Input; t = t.before {
		resumes++
	}
	if resumes > maxResumes {
		field, _, _ := firstDifference(n.path.before.response.State, n.path.response.State)
		sim.Abort(fmt.Errorf("%s has paused %d times in a row, and its %s never repeats: a call that waits must be blocked, and must not count its tries\nThe calls: %.300s",
			request(n.path.Input), resumes, field, n.path.String()))
	}
}

// mostVaried returns the field with the most values among dumps, and those values.
func mostVaried(dumps map[string]bool) (field string, values []string) {
	all := map[string]map[string]bool{}
	for dump := range dumps {
		for field, value := range fields(dump) {
			if all[field] == nil {
				all[field] = map[string]bool{}
			}
			all[field][value] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if len(all[name]) > len(all[field]) {
			field = name
		}
	}
	return field, slices.Sorted(maps.Keys(all[field]))
}

// fields flattens JSON into paths such as state.jobs[0].id. A list or an object stands for its size.
func fields(text string) map[string]string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // what is not JSON has no fields
	all := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			all[path] = fmt.Sprintf("%d keys", len(value))
			for key, item := range value {
				walk(path+"."+key, item)
			}
		case []any:
			all[path] = fmt.Sprintf("%d items", len(value))
			for i, item := range value {
				walk(fmt.Sprintf("%s[%d]", path, i), item)
			}
		default:
			scalar, _ := json.Marshal(value)
			all[path] = string(scalar)
		}
	}
	walk("state", value)
	return all
}
