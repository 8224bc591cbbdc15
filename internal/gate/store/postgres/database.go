package postgres

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/fencesim/fencesim/internal/gate/store"
)

// A database is a throwaway one, with the connections to it.
type database struct {
	server *Server
	name   string
	// monitor is our own connection, which reads the tables and asks about locks.
	monitor  *pgconn.PgConn
	prepared map[string]*pgconn.StatementDescription
	schema   *schema
	types    *pgtype.Map
	// defaults are the settings that the set-up gave its database.
	defaults map[string]string
	// now is the time that the gate's SQL sees.
	now time.Time
	// realClocks has the names of the functions that see the real time instead.
	realClocks []string
	// passed is the sum of all jumps, by which timeouts run. It never goes back.
	passed time.Duration
	// hidesConflicts says that one of the user's functions may have an ON CONFLICT, and hidesTimeouts that one deals with lock_timeout.
	hidesConflicts, hidesTimeouts bool

	// backends has every open connection for the gate, and spare those that no session uses.
	// They are used again, because a new one costs as much as a hundred statements.
	backends, spare []*backend
	// pids has every server process that we have had, to tell a connection around the proxy.
	pids map[uint32]bool
	// sessions have a backend. Of these, waiters have a statement that waits on the server, the oldest first.
	sessions, waiters []*session
}

// monitorSettings make the text of a row exact and the same on every server, and let nothing wait for long.
var monitorSettings = map[string]string{
	"lock_timeout": "2s", "statement_timeout": "0", "default_transaction_isolation": "read committed", "client_encoding": "UTF8",
	"datestyle": "ISO", "timezone": "UTC", "extra_float_digits": "3", "row_security": "off", "plan_cache_mode": "force_generic_plan",
}

func (s *Server) open(ctx context.Context, name string) (*database, error) {
	monitor, err := s.connect(ctx, name, monitorSettings)
	if err != nil {
		return nil, err
	}
	d := &database{
		server: s, name: name, monitor: monitor, types: pgtype.NewMap(),
		prepared: map[string]*pgconn.StatementDescription{}, pids: map[uint32]bool{monitor.PID(): true},
		defaults: map[string]string{},
	}
	// A copy of a database does not get what ALTER DATABASE has set, such as its isolation level.
	rows, err := d.ask(ctx, askDefaults, s.origin)
	for _, row := range rows {
		name, value, _ := strings.Cut(string(row[0]), "=")
		d.defaults[strings.ToLower(name)] = value
	}
	return d, err
}

const askDefaults = `
SELECT unnest(setconfig) FROM pg_db_role_setting JOIN pg_database ON pg_database.oid = setdatabase
WHERE datname = $1 AND (setrole = 0 OR pg_get_userbyid(setrole) = session_user) ORDER BY setrole`

// settingUp says that this is the origin, in which statements simply run.
func (d *database) settingUp() bool { return d.name == d.server.origin }

func (d *database) Env(address string) []string {
	host, port, _ := net.SplitHostPort(address)
	user := d.server.user
	return []string{
		fmt.Sprintf("DATABASE_URL=postgresql://%s@%s/%s", user, address, d.name),
		"PGHOST=" + host, "PGPORT=" + port, "PGUSER=" + user, "PGDATABASE=" + d.name,
		// The user's own settings must neither lead around the proxy nor demand what it lacks.
		"PGSSLMODE=disable", "PGHOSTADDR=", "PGSERVICE=", "PGPASSWORD=", "PGCHANNELBINDING=", "PGREQUIREAUTH=", "PGSSLNEGOTIATION=", "PGGSSENCMODE=",
	}
}

func (d *database) Accept() store.Session {
	return &session{database: d, statements: map[string]*preparedStatement{}, portals: map[string]*portal{}}
}

// ask runs one of our own queries, prepared, and returns its rows as text.
func (d *database) ask(ctx context.Context, query string, arguments ...string) ([][][]byte, error) {
	description := d.prepared[query]
	if description == nil {
		var err error
		description, err = d.monitor.Prepare(ctx, fmt.Sprint("q", len(d.prepared)), query, nil)
		if err != nil {
			return nil, err
		}
		d.prepared[query] = description
	}
	values := make([][]byte, len(arguments))
	for i, argument := range arguments {
		values[i] = []byte(argument)
	}
	result := d.monitor.ExecPrepared(ctx, description.Name, values, nil, nil).Read()
	return result.Rows, result.Err
}

// takeBackend returns a connection with the settings of a gate's start-up message.
func (d *database) takeBackend(ctx context.Context, settings map[string]string) (*backend, error) {
	for name, value := range d.defaults {
		if settings[name] == "" && !strings.Contains(settings["options"], name+"=") {
			settings[name] = value
		}
	}
	key := fmt.Sprint(settings)
	if i := slices.IndexFunc(d.spare, func(b *backend) bool { return b.settings == key }); i >= 0 {
		b := d.spare[i]
		d.spare = slices.Delete(d.spare, i, i+1)
		return b, nil
	}
	conn, err := d.server.connect(ctx, d.name, settings)
	if err != nil {
		return nil, err
	}
	hijacked, err := conn.Hijack()
	if err != nil {
		return nil, err
	}
	b := &backend{conn: hijacked.Conn, pid: hijacked.PID, parameters: hijacked.ParameterStatuses, settings: key, status: idle}
	d.backends = append(d.backends, b)
	d.pids[b.pid] = true
	return b, nil
}

func (d *database) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), cleanUpLimit)
	defer cancel()
	for _, b := range d.backends {
		b.conn.Close()
	}
	d.monitor.Close(ctx)
	if !d.settingUp() {
		d.server.drop(d.name)
	}
}
