package pggate

import (
	"context"
	"crypto/sha256"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/stdlib"
)

// A session is a real connection.
type session struct {
	conn *stdlib.Conn
	pid  uint32
	// running gives the result of the statement that has been sent, and is nil once result has it.
	running chan result
	result  result
	// waitsFor has the sessions whose locks it was last seen to need.
	waitsFor []*session
	// within is the context of its transaction, whose end rolls it back.
	within        context.Context
	locksAdvisory bool
}

func (w *world) connect() (*session, error) {
	conn, err := stdlib.GetConnector(*w.config).Connect(w.ctx)
	if err != nil {
		return nil, err
	}
	return &session{conn: conn.(*stdlib.Conn), pid: conn.(*stdlib.Conn).Conn().PgConn().PID()}, nil
}

// The states of a session's transaction, as the server reports them.
const (
	idle    = 'I'
	aborted = 'E'
)

func (s *session) status() byte { return s.conn.Conn().PgConn().TxStatus() }

func (s *session) exec(ctx context.Context, statements string) error {
	return s.conn.Conn().PgConn().Exec(ctx, statements).Close()
}

// A statement is SQL from the gate.
type statement struct {
	text  string
	args  []driver.NamedValue
	query bool
}

func (st statement) verb() string {
	verb, _, _ := strings.Cut(strings.Join(strings.Fields(st.text), " "), " ")
	return strings.ToUpper(strings.TrimSuffix(verb, ";"))
}

// steersTransaction is true of a statement that must not be wrapped in a transaction or a savepoint.
func (st statement) steersTransaction() bool {
	return slices.Contains([]string{"BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE", "SET"}, st.verb())
}

func (st statement) String() string { return strings.Join(strings.Fields(st.text), " ") }

// A result is all that a statement gave, read to its end.
type result struct {
	columns  []string
	rows     [][]driver.Value
	affected int64
	err      error
}

func (s *session) run(ctx context.Context, st statement) (r result) {
	if !st.query {
		done, err := s.conn.ExecContext(ctx, st.text, st.args)
		if r.err = err; err == nil {
			r.affected, _ = done.RowsAffected()
		}
		return r
	}
	rows, err := s.conn.QueryContext(ctx, st.text, st.args)
	if err != nil {
		return result{err: err}
	}
	defer rows.Close()
	for r.columns = rows.Columns(); ; {
		row := make([]driver.Value, len(r.columns))
		if err := rows.Next(row); errors.Is(err, io.EOF) {
			return r
		} else if err != nil {
			return result{err: err}
		}
		for i, value := range row {
			if bytes, ok := value.([]byte); ok { // the driver reuses them
				row[i] = slices.Clone(bytes)
			}
		}
		r.rows = append(r.rows, row)
	}
}

func (r result) String() string {
	switch {
	case r.err != nil:
		return r.err.Error()
	case r.columns == nil && r.affected == 1:
		return "1 row"
	case r.columns == nil:
		return fmt.Sprintf("%d rows", r.affected)
	case len(r.rows) == 0:
		return "no rows"
	case len(r.columns) == 0:
		return "found"
	}
	return strings.TrimSuffix(strings.TrimPrefix(fmt.Sprint(r.rows), "["), "]")
}

// digest stands for what the gate learns from a result, but for the ignored columns.
func (r result) digest(ignore []string) []byte {
	hash := sha256.New()
	var coded interface{ SQLState() string }
	if fmt.Fprint(hash, r.affected, len(r.rows), r.err != nil); errors.As(r.err, &coded) {
		fmt.Fprint(hash, coded.SQLState())
	}
	for i, column := range r.columns {
		if !slices.ContainsFunc(ignore, func(name string) bool { return strings.HasSuffix(name, "."+column) }) {
			for _, row := range r.rows {
				fmt.Fprintf(hash, "%#v,", row[i])
			}
		}
	}
	return hash.Sum(nil)[:12]
}
