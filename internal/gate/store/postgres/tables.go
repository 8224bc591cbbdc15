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

// truncateEvery is how many restores may leave dead rows behind. Deleting is far cheaper than
// truncating, until every scan has to step over them.
const truncateEvery = 300

// contents has the rows of each table and then the position of each sequence, in the schema's order.
type contents [][]string

func (d *database) Snapshot(ctx context.Context) (snapshot store.Snapshot, err error) {
	if d.schema == nil {
		d.schema, err = d.survey(ctx)
		if err != nil {
			return snapshot, err
		}
	}
	saved, facts, err := d.read(ctx)
	if err != nil {
		return snapshot, err
	}
	s := d.schema
	if s.seeds == nil {
		s.seeds = facts
	}
	// Only the difference from the seed rows is state.
	for fact, count := range facts {
		for range count - s.seeds[fact] {
			snapshot.Facts = append(snapshot.Facts, fact)
		}
	}
	for fact, count := range s.seeds {
		for range count - facts[fact] {
			snapshot.Facts = append(snapshot.Facts, "no longer "+fact)
		}
	}
	snapshot.Saved = saved
	snapshot.Gap, err = d.findGap(ctx)
	return snapshot, err
}

// read returns the tables, and how often each fact occurs in them.
func (d *database) read(ctx context.Context) (contents, map[string]int, error) {
	s := d.schema
	rows, err := d.ask(ctx, s.query)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, nil, fmt.Errorf("cannot read the tables, as when one is locked whole or has been dropped: %w", refusal)
	} else if err != nil {
		return nil, nil, err
	}
	saved := make(contents, len(s.tables)+len(s.sequences))
	facts := map[string]int{}
	for _, row := range rows {
		i, _ := strconv.Atoi(string(row[0]))
		saved[i] = append(saved[i], string(row[1]))
		if i < len(s.tables) {
			facts[s.tables[i].name+" "+string(row[2])]++
		}
	}
	return saved, facts, nil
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
	now, _, err := d.read(ctx)
	if err != nil {
		return err
	}
	for _, b := range d.backends { // A transaction that holds nothing may have been left open in another history.
		b.began = time.Time{}
	}
	s, wanted := d.schema, to.Saved.(contents)
	var changed []int
	for i := range s.tables {
		if !slices.Equal(now[i], wanted[i]) {
			changed = append(changed, i)
		}
	}
	s.restores++
	truncates := s.restores%truncateEvery == 0
	if truncates || changed != nil && !s.replica { // Foreign keys hold then, and tie the tables together.
		changed = changed[:0]
		for i := range s.tables {
			changed = append(changed, i)
		}
	}

	var names, deletes, inserts, mute, unmute, script []string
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
		// A TRUNCATE would wait for any open transaction, even one that has only read.
		if truncates && !slices.ContainsFunc(d.backends, func(b *backend) bool { return b.status != idle }) {
			empty = "TRUNCATE " + strings.Join(names, ", ") + " CASCADE"
		}
		script = slices.Concat(mute, []string{empty, together(inserts)}, unmute)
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
