package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/fencesim/fencesim/internal/gate/store"
)

// contents has the rows of each table and then the position of each sequence, in the schema's order.
type contents [][]string

func (d *database) Snapshot(ctx context.Context) (snapshot store.Snapshot, err error) {
	if d.schema == nil {
		d.schema, err = d.survey(ctx)
		if err != nil {
			return snapshot, err
		}
	}
	now, err := d.read(ctx)
	if err != nil {
		return snapshot, err
	}
	if d.schema.seeds == nil {
		d.schema.seeds = now
		if err := d.flagLargeTables(ctx); err != nil {
			return snapshot, err
		}
	}
	snapshot.Facts = now.changesSince(d.schema.seeds)
	snapshot.Saved = now.contents
	snapshot.Gap, err = d.findGap(ctx)
	return snapshot, err
}

// A reading is what the database holds at one moment.
type reading struct {
	contents contents
	// facts counts how often each occurs in a table. It is nil for a table that has never been written, and was not read.
	facts []map[string]int
}

// changesSince words the difference from the seed rows, which is all that is state.
func (r *reading) changesSince(seeds *reading) (changes []string) {
	for i, facts := range r.facts {
		if facts == nil {
			continue
		}
		for fact, count := range facts {
			for range count - seeds.facts[i][fact] {
				changes = append(changes, fact)
			}
		}
		for fact, count := range seeds.facts[i] {
			for range count - facts[fact] {
				changes = append(changes, "no longer "+fact)
			}
		}
	}
	return changes
}

func (d *database) read(ctx context.Context) (*reading, error) {
	s := d.schema
	rows, err := d.ask(ctx, s.query)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, fmt.Errorf("cannot read the tables, as when one is locked whole or has been dropped: %w", refusal)
	} else if err != nil {
		return nil, err
	}
	r := &reading{contents: make(contents, len(s.tables)+len(s.sequences))}
	for range s.tables {
		r.facts = append(r.facts, map[string]int{})
	}
	for _, row := range rows {
		i, _ := strconv.Atoi(string(row[0]))
		if row[1] == nil {
			r.contents[i] = s.seeds.contents[i]
			r.facts[i] = nil
			continue
		}
		r.contents[i] = append(r.contents[i], string(row[1]))
		if i < len(s.tables) {
			r.facts[i][s.tables[i].name+" "+string(row[2])]++
		}
	}
	return r, nil
}

const askClients = `SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'`

// findGap looks for what goes on behind the proxy's back. That is slow, so it looks ever less often.
func (d *database) findGap(ctx context.Context) (string, error) {
	if gap := d.server.gap.Load(); gap != nil {
		return *gap, nil
	}
	d.schema.snapshots++
	if n := d.schema.snapshots; n > 16 && n&(n-1) != 0 {
		return "", nil
	}
	rows, err := d.ask(ctx, askClients)
	for _, row := range rows {
		if pid, _ := strconv.ParseUint(string(row[0]), 10, 32); !d.pids[uint32(pid)] {
			return "the gate has a connection to its database that goes around the proxy, so its races cannot be seen; connect only to the URL that it is given", nil
		}
	}
	return "", err
}

func (d *database) Restore(ctx context.Context, to store.Snapshot) error {
	reading, err := d.read(ctx)
	if err != nil {
		return err
	}
	for _, b := range d.backends { // A transaction that holds nothing may have been left open in another history.
		b.began = time.Time{}
	}
	s := d.schema
	now, wanted := reading.contents, to.Saved.(contents)
	var changed []int
	var script []string
	for i, t := range s.tables {
		if slices.Equal(now[i], wanted[i]) {
			continue
		}
		changed = append(changed, i)
		if t.flag != "" { // The snapshot may be that of another database, where the gate has written it.
			script = append(script, fmt.Sprintf("SELECT nextval('%s')", t.flag))
		}
	}
	truncates, err := d.shouldTruncate(ctx)
	if err != nil {
		return err
	}
	if truncates || changed != nil && !s.replica { // Foreign keys hold then, and tie the tables together.
		changed = changed[:0]
		for i := range s.tables {
			changed = append(changed, i)
		}
	}

	var names, deletes, inserts, mute, unmute []string
	for _, i := range changed {
		t := s.tables[i]
		names = append(names, t.name)
		deletes = append(deletes, "DELETE FROM ONLY "+t.name)
		if wanted[i] != nil {
			inserts = append(inserts, t.insert(wanted[i]))
		}
		mute = append(mute, t.mute)
		unmute = append(unmute, t.unmute)
	}
	if changed != nil {
		empty := together(deletes)
		if truncates {
			empty = "TRUNCATE " + strings.Join(names, ", ") + " CASCADE"
		}
		script = slices.Concat(script, mute, []string{empty, together(inserts)}, unmute)
	}
	for k, name := range s.sequences {
		if i := len(s.tables) + k; now[i][0] != wanted[i][0] {
			script = append(script, fmt.Sprintf("SELECT setval(%s, %s)", literal(name), wanted[i][0]))
		}
	}
	if script == nil {
		return nil
	}
	if err := d.monitor.Exec(ctx, strings.Join(script, ";")).Close(); err != nil {
		return fmt.Errorf("cannot put the tables back: %w", err)
	}
	return nil
}

// insert is the statement that adds rows, which are given as the text of the table's own type.
func (t table) insert(rows []string) string {
	literals := make([]string, len(rows))
	for i, row := range rows {
		literals[i] = literal(row)
	}
	return fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %[2]s FROM unnest(ARRAY[%s]::%s[])", t.name, t.columns, strings.Join(literals, ", "), t.rowType)
}

// together makes one statement of many, within which foreign keys do not mind the order of the tables.
func together(statements []string) string {
	if len(statements) <= 1 {
		return strings.Join(statements, "")
	}
	parts := make([]string, len(statements))
	for i, statement := range statements {
		parts[i] = fmt.Sprintf("fencesim_%d AS (%s)", i, statement)
	}
	return "WITH " + strings.Join(parts, ", ") + " SELECT"
}

var escapes = strings.NewReplacer(`'`, `''`, `\`, `\\`)

func literal(text string) string { return "E'" + escapes.Replace(text) + "'" }
