package postgres

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
)

// A reach is how far the effect of a statement can go.
type reach uint8

const (
	// local changes only the session's own settings, as BEGIN and SET do.
	local reach = iota
	// detached is a query that touches no table of the user's and no lock, such as a ping or a look-up of types.
	detached
	// ending is a commit or a rollback.
	ending
	// alone runs only outside a transaction, and writes nothing.
	alone
	shared
)

// maxRemembered bounds the probe's memory, in statements.
const maxRemembered = 50_000

// A probe finds a statement's reach before it runs, by trying it in a database that nothing else uses,
// in a transaction that is rolled back.
//
// Drivers send pings and look-ups on some paths and not on others, so these must be no steps. A
// statement that has read no table does the same whatever the tables hold, so one try is enough.
// Any failure counts as shared, which is always safe.
type probe struct {
	server *Server

	mu       sync.Mutex
	database string
	conn     *pgconn.PgConn
	known    map[string]reach
}

var probeSettings = map[string]string{"default_transaction_read_only": "on", "statement_timeout": "2s"}

// fresh matches the UUIDs and times that would make every statement a new one.
var fresh = regexp.MustCompile(`[[:xdigit:]]{8}(?:-?[[:xdigit:]]{4}){4}[[:xdigit:]]{8}|\d{4}-\d\d-\d\d[T ][\d:.]+`)

// reachOf is given the statement, and its words with the arguments.
func (p *probe) reachOf(ctx context.Context, statement *portal, words string) (reach, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r, ok := p.known[words]; ok {
		return r, nil
	}
	key := fresh.ReplaceAllLiteralString(words, "?")
	if r, ok := p.known[key]; ok {
		return r, nil
	}
	// Making a database may take longer than a step is given.
	if err := p.open(context.WithoutCancel(ctx)); err != nil {
		return shared, err
	}
	r, err := p.try(context.WithoutCancel(ctx), statement)
	if len(p.known) == 0 || len(p.known) >= maxRemembered {
		p.known = map[string]reach{}
	}
	p.known[key] = r
	return r, err
}

func (p *probe) open(ctx context.Context) (err error) {
	if p.database == "" {
		p.database, err = p.server.create(ctx, p.server.origin)
	}
	if err == nil && (p.conn == nil || p.conn.IsClosed()) {
		p.conn, err = p.server.connect(ctx, p.database, probeSettings)
	}
	return err
}

// askTouched changes when a transaction touches anything shared. A function that catches its own error
// gives its locks back, but not the count of its scans or the id of its transaction.
// Objects with a lower number than 16384 are the system's.
const askTouched = `
SELECT (SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND (locktype IN ('advisory', 'transactionid') OR relation >= 16384))
       || ' ' || (SELECT coalesce(sum(pg_stat_get_xact_numscans(oid)), 0) FROM pg_class WHERE oid >= 16384)`

var quotedName = regexp.MustCompile(`"(.+)"`)

func (p *probe) try(ctx context.Context, statement *portal) (r reach, err error) {
	defer func() {
		if !p.conn.IsClosed() {
			err = errors.Join(p.conn.Exec(ctx, "ROLLBACK").Close(), p.conn.Exec(ctx, "DISCARD ALL").Close())
		}
	}()
	tags, failure := p.run(ctx, "BEGIN", statement)
	if name := quotedName.FindStringSubmatch(failure.Message); failure.Code == unknownStatement && name != nil {
		// It names a prepared statement of the gate's session. All that we need to know is whether it runs it or drops it.
		_ = p.conn.Exec(ctx, "ROLLBACK").Close()
		_, _ = p.conn.Prepare(ctx, name[1], "SELECT", nil)
		tags, _ = p.run(ctx, "BEGIN", statement)
		if slices.Equal(tags, []string{"DEALLOCATE"}) {
			return local, nil
		}
	}
	e := exchange{tags: tags}
	switch {
	case failure.Code == activeTransaction && len(tags) == 0:
		return alone, nil
	case failure.Code != "":
		return shared, nil
	case e.ran(localCommands) == len(tags):
		return local, nil
	case e.ran(localCommands)+e.ran(endCommands) == len(tags):
		return ending, nil
	case e.ran(localCommands)+e.ran([]string{"SELECT"}) < len(tags):
		return shared, nil
	}

	// It only selects. It is now allowed to write, since a function may have hidden the refusal.
	before := p.touched(ctx, "ROLLBACK; SELECT pg_advisory_unlock_all(); COMMIT; BEGIN READ WRITE;")
	_, failure = p.run(ctx, "", statement)
	if failure.Code != "" || before == "" || p.touched(ctx, "") != before {
		return shared, nil
	}
	return detached, nil
}

// touched runs some statements and then askTouched. It is empty if that fails.
func (p *probe) touched(ctx context.Context, first string) string {
	results, err := p.conn.Exec(ctx, first+askTouched).ReadAll()
	if err != nil {
		return ""
	}
	return string(results[len(results)-1].Rows[0][0])
}

// run runs a statement after another. The failure has no code if there is none.
func (p *probe) run(ctx context.Context, first string, statement *portal) (tags []string, failure *pgconn.PgError) {
	err := p.conn.Exec(ctx, first).Close()
	var results []*pgconn.Result
	sql, _ := redirect(statement.sql)
	switch bind := statement.bind; {
	case err != nil:
	case bind == nil:
		results, err = p.conn.Exec(ctx, sql).ReadAll()
	default:
		result := p.conn.ExecParams(ctx, sql, bind.Parameters, statement.types, bind.ParameterFormatCodes, nil).Read()
		results = append(results, result)
		err = result.Err
	}
	for _, result := range results {
		if tag := result.CommandTag.String(); tag != "" {
			tags = append(tags, tag)
		}
	}
	failure = &pgconn.PgError{}
	if err != nil && !errors.As(err, &failure) {
		failure.Code = "unknown"
	}
	return tags, failure
}

func (p *probe) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conn != nil {
		p.conn.Close(context.Background())
	}
}
