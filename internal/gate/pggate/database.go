package pggate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
)

// truncateEvery is how many resets may leave dead rows behind. Deleting is far cheaper than
// truncating, until every scan has to step over them.
const truncateEvery = 500

// A database is a throwaway one, and the only thing on the server that is ever touched.
type database struct {
	server, config *pgx.ConnConfig
	monitor        *pgx.Conn

	// dumpSQL reads all tables, and the other two put them back as the schema left them.
	dumpSQL, deleteSQL, truncateSQL string
	resets                          int

	// mu guards what drop needs, as it may be called while a statement hangs.
	mu      sync.Mutex
	created bool
	sockets []net.Conn
}

func (d *database) create(ctx context.Context, url, schema string) (err error) {
	if strings.TrimSpace(url) == "" {
		return errors.New("no URL of a PostgreSQL server was given")
	}
	if d.server, err = pgx.ParseConfig(url); err != nil {
		return err
	}
	d.config = d.server.Copy()
	d.config.Database = "fencesim_" + strings.ToLower(rand.Text())
	d.config.RuntimeParams["synchronous_commit"], d.config.RuntimeParams["jit"] = "off", "off"
	d.config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := d.server.DialFunc(ctx, network, address)
		if err == nil {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.sockets = append(d.sockets, socket)
		}
		return socket, err
	}
	d.mu.Lock()
	err = d.onServer(ctx, "CREATE DATABASE "+d.config.Database+" TEMPLATE template0")
	d.created = err == nil
	if d.mu.Unlock(); err != nil {
		return fmt.Errorf("cannot create a throwaway database: %w", err)
	}
	// A schema may change settings of its session, as pg_dump's do, so it gets one of its own.
	if err := execOnce(ctx, d.config, schema); err != nil {
		return fmt.Errorf("the schema: %w", err)
	}
	d.monitor, err = pgx.ConnectConfig(ctx, d.config)
	return err
}

func (d *database) onServer(ctx context.Context, statement string) error {
	return execOnce(ctx, d.server, statement)
}

func execOnce(ctx context.Context, config *pgx.ConnConfig, statements string) error {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statements)
	return err
}

func (d *database) drop() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, socket := range d.sockets {
		socket.Close()
	}
	if d.created {
		// There is nobody left to tell, and the name says whose a leftover is.
		_ = d.onServer(context.Background(), "DROP DATABASE "+d.config.Database+" WITH (FORCE)")
	}
	d.sockets, d.created = nil, false
}

const listTables = `
SELECT c.oid::regclass::text, c.relname,
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum),
       EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal) OR c.relhasrules
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind = 'r' AND n.nspname <> 'information_schema' AND n.nspname NOT LIKE 'pg\_%' ORDER BY 1`

const rewindSequences = `
SELECT coalesce(string_agg(format('SELECT setval(%L, %s, %L);', format('%I.%I', schemaname, sequencename),
       coalesce(last_value, start_value), last_value IS NOT NULL), ''), '') FROM pg_sequences`

type table struct {
	Quoted, Name string
	Columns      []string
	Guarded      bool
}

// survey takes the tables as they are now for the empty gate, rows and all.
func (d *database) survey(ctx context.Context, ignore []string) error {
	rows, _ := d.monitor.Query(ctx, listTables)
	tables, err := pgx.CollectRows(rows, pgx.RowToStructByPos[table])
	if err != nil || len(tables) == 0 {
		return cmp.Or(err, errors.New("the schema creates no table"))
	}
	var rewind string
	if err := d.monitor.QueryRow(ctx, rewindSequences).Scan(&rewind); err != nil {
		return err
	}

	var names, dumps, deletes, seeds []string
	unknown := slices.Clone(ignore)
	for i, t := range tables {
		var all, shown []string
		for _, column := range t.Columns {
			all = append(all, pgx.Identifier{column}.Sanitize())
			unknown = slices.DeleteFunc(unknown, func(name string) bool { return name == t.Name+"."+column })
			if !slices.Contains(ignore, t.Name+"."+column) {
				shown = append(shown, all[len(all)-1])
			}
		}
		names = append(names, t.Quoted)
		dumps = append(dumps, fmt.Sprintf("(SELECT json_agg(r ORDER BY r::text) FROM (SELECT %s FROM ONLY %s) r) AS %s",
			strings.Join(shown, ", "), t.Quoted, pgx.Identifier{t.Quoted}.Sanitize()))
		deletes = append(deletes, fmt.Sprintf("t%d AS (DELETE FROM %s)", i, t.Quoted))

		copied, err := d.monitor.Exec(ctx, fmt.Sprintf("CREATE TEMP TABLE fencesim_seed_%d AS SELECT %s FROM ONLY %s", i, strings.Join(all, ", "), t.Quoted))
		if err != nil {
			return err
		}
		if copied.RowsAffected() > 0 {
			seeds = append(seeds, fmt.Sprintf("t%d AS (INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE TABLE fencesim_seed_%d)", i, t.Quoted, strings.Join(all, ", "), i))
		}
	}
	if len(unknown) > 0 {
		return fmt.Errorf("there is no column %q to ignore; write it as table.column", unknown[0])
	}
	// Within one statement, foreign keys do not mind the order of the tables.
	together := func(parts []string) string {
		if len(parts) == 0 {
			return ""
		}
		return "WITH " + strings.Join(parts, ", ") + " SELECT;"
	}
	d.dumpSQL = "SELECT to_json(tables)::text FROM (SELECT " + strings.Join(dumps, ", ") + ") tables"
	d.truncateSQL = "TRUNCATE " + strings.Join(names, ", ") + ";" + together(seeds) + rewind
	d.deleteSQL = together(deletes) + together(seeds) + rewind
	if slices.ContainsFunc(tables, func(t table) bool { return t.Guarded }) { // a trigger may forbid a DELETE, or log it
		d.deleteSQL = d.truncateSQL
	}
	return nil
}

func (d *database) empty(ctx context.Context) error {
	statements := d.deleteSQL
	if d.resets++; d.resets%truncateEvery == 0 {
		statements = d.truncateSQL
	}
	_, err := d.monitor.Exec(ctx, statements)
	return err
}

func (d *database) dump(ctx context.Context) (tables string, err error) {
	err = d.monitor.QueryRow(ctx, d.dumpSQL).Scan(&tables)
	return tables, err
}

func (d *database) blockers(ctx context.Context, pid uint32) (pids []uint32, err error) {
	err = d.monitor.QueryRow(ctx, "SELECT pg_blocking_pids($1)", pid).Scan(&pids)
	return pids, err
}

func (d *database) cancel(ctx context.Context, pid uint32) error {
	_, err := d.monitor.Exec(ctx, "SELECT pg_cancel_backend($1)", pid)
	return err
}
