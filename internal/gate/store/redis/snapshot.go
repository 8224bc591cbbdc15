package redis

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"time"

	"github.com/fencesim/fencesim/internal/gate/store"
)

//go:embed dump.lua
var dumpScript string

// contents is all that a database holds at one moment.
type contents struct {
	facts     []string
	passed    time.Duration
	deadlines []deadline
	// restore has the commands that put it into an empty database.
	restore []command
}

// written notes that the gate may have changed the database.
func (d *database) written() {
	d.writes++
	d.current = nil
}

// Snapshot implements store.Database. It asks the server only if something was written since the last one.
func (d *database) Snapshot(context.Context) (store.Snapshot, error) {
	if d.current == nil {
		dump, err := d.own(command{"EVALSHA", d.dumpSHA, "0"})
		if err != nil {
			return store.Snapshot{}, err
		}
		d.current = readDump(dump, d.passed)
	}
	snapshot := store.Snapshot{Facts: d.current.facts, Saved: d.current}
	for _, each := range d.current.deadlines {
		snapshot.Timers = append(snapshot.Timers, each.at-d.passed)
	}
	return snapshot, nil
}

// readDump reads the reply of dump.lua.
func readDump(dump reply, passed time.Duration) *contents {
	c := &contents{passed: passed}
	halves := dump.items()
	for _, fact := range halves[0].items() {
		c.facts = append(c.facts, showAll(fact.items(), " "))
	}
	for _, saved := range halves[1].items() {
		fields := texts(saved.items())
		key, value := fields[0], fields[2]
		var lifetime int64
		if left, _ := strconv.ParseInt(fields[1], 10, 64); left >= 0 {
			// The guard gave the key a whole number of hours, and real time has taken a little off.
			hour := time.Hour.Milliseconds()
			lifetime = (left + hour - 1) / hour * hour
			at := time.Duration(lifetime/hour) * time.Millisecond
			c.deadlines = append(c.deadlines, deadline{key, at})
			c.facts = append(c.facts, fmt.Sprintf("expires %s due %dms", quote(key), at.Milliseconds()))
		}
		c.restore = append(c.restore, command{"RESTORE", key, strconv.FormatInt(lifetime, 10), value})
	}
	return c
}

// Restore implements store.Database.
func (d *database) Restore(_ context.Context, to store.Snapshot) error {
	wanted := to.Saved.(*contents)
	if d.current == wanted {
		return nil
	}
	d.written()
	if _, err := d.own(append([]command{{"FLUSHDB"}}, wanted.restore...)...); err != nil {
		return err
	}
	d.current = wanted
	d.passed = wanted.passed
	return nil
}
