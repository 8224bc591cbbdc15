package pggate

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

type connector struct{ *world }

func (c connector) Connect(context.Context) (driver.Conn, error) { return &link{world: c.world}, nil }
func (connector) Driver() driver.Driver                          { return stdlib.GetDefaultDriver() }

// Close is that of the gate's pool, which must leave the world as it is.
func (connector) Close() error { return nil }

// A link is a connection as the gate sees it. It takes a session when a call first uses it.
type link struct {
	world   *world
	session *session
}

func (l *link) use() (*session, error) {
	w := l.world
	switch {
	case w.call == nil:
		return w.onlooker, nil
	case w.call.Unwinding():
		return nil, errCutOff
	case l.session != nil:
		return l.session, nil
	case w.taken == len(w.sessions):
		s, err := w.connect()
		if w.note(err); err != nil {
			return nil, err
		}
		w.sessions = append(w.sessions, s)
	}
	l.session = w.sessions[w.taken]
	w.taken++
	return l.session, nil
}

func (l *link) send(st statement) result {
	s, err := l.use()
	switch {
	case err != nil:
		return result{err: err}
	case s == l.world.onlooker:
		return s.run(l.world.ctx, st)
	}
	return l.world.perform(s, st)
}

func (l *link) ExecContext(_ context.Context, text string, args []driver.NamedValue) (driver.Result, error) {
	r := l.send(statement{text, args, false})
	return driver.RowsAffected(r.affected), r.err
}

func (l *link) QueryContext(_ context.Context, text string, args []driver.NamedValue) (driver.Rows, error) {
	r := l.send(statement{text, args, true})
	if r.err != nil {
		return nil, r.err
	}
	return &rows{r}, nil
}

// CheckNamedValue leaves every argument to pgx.
func (*link) CheckNamedValue(*driver.NamedValue) error { return nil }

func (*link) Close() error { return nil }

func (l *link) Begin() (driver.Tx, error) { return l.BeginTx(context.Background(), driver.TxOptions{}) }

// BeginTx is no step, because a transaction sees nothing before its first statement.
func (l *link) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	s, err := l.use()
	if err != nil {
		return nil, err
	}
	text := "BEGIN"
	if level := sql.IsolationLevel(options.Isolation); level == sql.LevelSnapshot {
		text += " ISOLATION LEVEL REPEATABLE READ"
	} else if level != sql.LevelDefault {
		text += " ISOLATION LEVEL " + level.String()
	}
	if options.ReadOnly {
		text += " READ ONLY"
	}
	if l.world.rollBack(s); l.world.call != nil {
		s.within = ctx
		l.world.call.Did(text)
	}
	return transaction{l, ctx}, s.exec(l.world.ctx, text)
}

type transaction struct {
	*link
	ctx context.Context
}

func (t transaction) Commit() error {
	s, err := t.use()
	if err != nil {
		return err
	}
	doomed := s.status() == aborted
	if err := t.send(statement{text: "COMMIT"}).err; err != nil || !doomed {
		return err
	}
	return pgx.ErrTxCommitRollback
}

func (t transaction) Rollback() error {
	// When a context ends, database/sql calls this from a goroutine of its own, at any moment.
	// That rollback is left to the end of the step.
	if t.ctx.Err() != nil {
		return nil
	}
	return t.send(statement{text: "ROLLBACK"}).err
}

func (l *link) Prepare(text string) (driver.Stmt, error) { return prepared{l, text}, nil }

// A prepared statement is just its text: pgx prepares each one by itself.
type prepared struct {
	*link
	text string
}

func (prepared) NumInput() int { return -1 }

func (p prepared) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return p.link.ExecContext(ctx, p.text, args)
}

func (p prepared) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return p.link.QueryContext(ctx, p.text, args)
}

// Exec and Query are never called, as database/sql prefers the two above.
func (prepared) Exec([]driver.Value) (driver.Result, error) { return nil, driver.ErrSkip }
func (prepared) Query([]driver.Value) (driver.Rows, error)  { return nil, driver.ErrSkip }

type rows struct{ result }

func (r *rows) Columns() []string { return r.columns }
func (*rows) Close() error        { return nil }

func (r *rows) Next(values []driver.Value) error {
	if len(r.rows) == 0 {
		return io.EOF
	}
	copy(values, r.rows[0])
	r.rows = r.rows[1:]
	return nil
}
