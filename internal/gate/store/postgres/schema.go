package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fencesim/fencesim/internal/gate/store/rename"
)

// A schema is what there is to read and to put back in a database.
type schema struct {
	tables    []table
	sequences []string
	// query gives, for each row and sequence, its place in contents, its text, and its fact. For a table whose
	// flag is down, it gives only the place.
	query string
	// replica says that our connection fires no ordinary trigger and checks no foreign key.
	replica bool
	// seeds is what the first snapshot found.
	seeds *reading
	// pages has the first size of each table, and bloated says that one has outgrown that.
	pages   []int
	bloated bool

	snapshots, restores int
}

type table struct {
	name, rowType string
	// columns lists those that can be written.
	columns string
	// mute turns off the triggers and rules that would fire while rows are put back, and unmute undoes that.
	mute, unmute string
	// fact is the expression that words a row r.
	fact string
	// flag, if there is one, names the sequence that says whether the table has ever been written.
	flag string
}

// askTables is given the states in which a trigger or a rule fires for our connection.
// It leaves out partitioned tables, whose rows are those of their partitions.
const askTables = `
WITH hooks AS (
  SELECT tgrelid AS owner, format('TRIGGER %I', tgname) AS hook, tgenabled AS state FROM pg_trigger WHERE NOT tgisinternal
  UNION ALL SELECT ev_class, format('RULE %I', rulename), ev_enabled FROM pg_rewrite
)
SELECT c.oid::regclass, format('%I.%I', n.nspname, c.relname), c.relname,
       (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''),
       (SELECT string_agg(attname, E'\n') FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0),
       h.mute, 'SET CONSTRAINTS ALL IMMEDIATE;' || h.unmute
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, LATERAL (
  SELECT string_agg(format('ALTER TABLE %s DISABLE %s', c.oid::regclass, hook), ';') AS mute,
         string_agg(format('ALTER TABLE %s ENABLE %s %s', c.oid::regclass, CASE state WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, hook), ';') AS unmute
  FROM hooks WHERE owner = c.oid AND strpos($1, state::text) > 0) h
WHERE c.relkind = 'r' AND n.nspname <> 'information_schema' AND n.nspname NOT LIKE 'pg\_%' AND c.relnatts > 0
ORDER BY 2`

const askSequences = `
SELECT format('%I.%I', schemaname, sequencename), coalesce(last_value, start_value), max_value, increment_by
FROM pg_sequences WHERE schemaname NOT LIKE 'pg\_%' AND schemaname <> 'fencesim_time' ORDER BY 1`

// survey finds the tables and the sequences.
func (d *database) survey(ctx context.Context) (*schema, error) {
	// Only a superuser may. Any other role has to turn the triggers off each time.
	s := &schema{replica: d.monitor.Exec(ctx, "SET session_replication_role = replica").Close() == nil}
	firing := "OA"
	if s.replica {
		firing = "RA"
	}
	rows, err := d.ask(ctx, askTables, firing)
	if err != nil {
		return nil, err
	}
	unknown := slices.Clone(d.server.Ignore)
	for _, row := range rows {
		t := table{name: string(row[0]), rowType: string(row[1]), columns: string(row[3]), mute: string(row[5]), unmute: string(row[6])}
		t.fact = "to_jsonb(r.*)"
		for column := range strings.SplitSeq(string(row[4]), "\n") {
			if name := string(row[2]) + "." + column; slices.Contains(d.server.Ignore, name) {
				t.fact += " - " + literal(column)
				unknown = slices.DeleteFunc(unknown, func(other string) bool { return other == name })
			}
		}
		s.tables = append(s.tables, t)
	}
	if len(unknown) > 0 {
		return nil, fmt.Errorf("there is no column %q to ignore; write it as table.column", unknown[0])
	}

	d.keepStatistics(ctx, s.tables)
	s.sequences, err = d.spreadSequences(ctx)
	s.writeQuery()
	return s, errors.Join(err, d.findRealClocks(ctx), d.findConflicts(ctx), d.findHiddenTimeouts(ctx))
}

func (s *schema) writeQuery() {
	selects := []string{"SELECT 0, '', '' WHERE false"}
	for i, t := range s.tables {
		rows := fmt.Sprintf("SELECT %d, (r.*)::text, (%s)::text FROM ONLY %s r", i, t.fact, t.name)
		if t.flag != "" {
			rows += fmt.Sprintf(" WHERE (SELECT is_called FROM %s)", t.flag)
			selects = append(selects, fmt.Sprintf("SELECT %d, NULL, NULL FROM %s WHERE NOT is_called", i, t.flag))
		}
		selects = append(selects, rows)
	}
	for k, name := range s.sequences {
		selects = append(selects, fmt.Sprintf("SELECT %d, last_value || ', ' || is_called, '' FROM %s", len(s.tables)+k, name))
	}
	s.query = strings.Join(selects, " UNION ALL ")
}

// spreadSequences moves each sequence to a range of its own, in which its values can be told from
// any other number. They can then be renamed wherever they turn up. It returns the sequences' names.
func (d *database) spreadSequences(ctx context.Context) (names []string, err error) {
	rows, err := d.ask(ctx, askSequences)
	if err != nil {
		return nil, err
	}
	for k, row := range rows {
		names = append(names, string(row[0]))
		// An insert that finds its row already there is then no write. Before PostgreSQL 15 this fails, and it is one.
		_, _ = d.ask(ctx, "ALTER SEQUENCE "+names[k]+" SET UNLOGGED")
		number := func(column int) int64 {
			n, _ := strconv.ParseInt(string(row[column]), 10, 64)
			return n
		}
		first := rename.FirstSerial(k)
		if number(1) < first && first < number(2) && number(3) > 0 {
			if _, err := d.ask(ctx, "SELECT setval($1, $2)", names[k], fmt.Sprint(first)); err != nil {
				return nil, err
			}
		}
	}
	return names, nil
}
