// Package pggate runs a Go gate on a real PostgreSQL. It stands between the gate and the server as a
// database/sql driver, and makes every statement and every commit a step of its own.
package pggate

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"

	"github.com/fencesim/fencesim/internal/gate/gogate"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// Assumes is what a pass on PostgreSQL takes on trust.
const Assumes = "no fault needs two statements that both wait for a lock with an old snapshot: the second one starts anew"

// A Config says where to work and what to create there.
type Config struct {
	URL, Schema string
	// Ignore has columns, as table.column, to leave out of the dump.
	Ignore  []string
	NewGate func(*sql.DB) gate.Gate
	// WholeCalls leaves out the pauses between statements.
	WholeCalls bool
}

type world struct {
	Config
	database
	ctx context.Context

	// handles has the gate's pool, after those of the gates that restarts have ended.
	handles []*sql.DB
	// sessions are the real connections. Those before taken belong to the gate.
	sessions []*session
	taken    int
	// onlooker serves what the gate does outside a call: its reads and its set-up.
	onlooker *session
	// waiter is the one session whose statement has been left waiting on the server.
	waiter *session

	call *gogate.Call
	// progress is, for each call, what has happened since its last pause.
	progress map[*gogate.Call]*progress
	// stateless says that the gate keeps nothing in memory, so nothing happens but its statements.
	stateless bool
	// broken is a failure of the checker's own statements, which is not the gate's fault.
	broken error
}

// NewWorld returns a world that creates its database at the first reset.
func NewWorld(config Config) gogate.World {
	return &world{Config: config, ctx: context.Background(), progress: map[*gogate.Call]*progress{}}
}

func (w *world) Reset() (g gate.Gate, err error) {
	w.call = nil
	if w.monitor == nil {
		return w.begin()
	}
	w.endSessions()
	for _, handle := range w.handles {
		handle.Close()
	}
	w.handles = nil
	if w.note(w.empty(w.ctx)); w.broken != nil {
		return nil, w.broken
	}
	return w.newGate(), nil
}

func (w *world) begin() (g gate.Gate, err error) {
	if err := w.create(w.ctx, w.URL, w.Schema); err != nil {
		return nil, err
	}
	if w.onlooker, err = w.connect(); err != nil {
		return nil, err
	}
	const neverWait = "SET lock_timeout = '1s'"
	_, err = w.monitor.Exec(w.ctx, neverWait)
	w.note(cmp.Or(err, w.onlooker.exec(w.ctx, neverWait)))
	g = w.newGate() // first, as it may create tables of its own
	w.stateless = gogate.Stateless(g)
	return g, cmp.Or(w.broken, w.survey(w.ctx, w.Ignore))
}

func (w *world) newGate() gate.Gate {
	handle := sql.OpenDB(connector{w})
	handle.SetMaxIdleConns(1 << 10)
	w.handles = append(w.handles, handle)
	return w.NewGate(handle)
}

// Restart gives the tables to a new gate, which knows nothing of the old one's memory.
func (w *world) Restart(context.Context, gate.Gate) (gate.Gate, error) {
	w.endSessions()
	return w.newGate(), nil
}

// endSessions leaves the server as if the gate's connections had been closed and had ended. They
// are kept, because a new one costs as much as a hundred statements.
func (w *world) endSessions() {
	if s := w.waiter; s != nil && s.running != nil {
		w.interrupt(s)
	}
	for _, s := range w.sessions[:w.taken] {
		forget := "RESET ALL; DISCARD TEMP; SELECT pg_advisory_unlock_all()"
		if s.status() != idle {
			forget = "ROLLBACK; " + forget
		}
		w.note(s.exec(w.ctx, forget))
		s.waitsFor, s.within, s.locksAdvisory = nil, nil, false
	}
	w.rollBack(w.onlooker)
	w.taken, w.waiter = 0, nil
	clear(w.progress)
}

func (w *world) Enter(c *gogate.Call) { w.call = c }

// Leave returns once every connection is idle or blocked.
func (w *world) Leave(ended bool) error {
	if ended {
		delete(w.progress, w.call)
	}
	w.call = nil
	for _, s := range w.sessions[:w.taken] {
		if s.running == nil && s.within != nil && s.within.Err() != nil {
			w.rollBack(s)
		}
	}
	if s := w.waiter; s != nil && s.running != nil {
		w.settle(s)
	}
	return w.broken
}

func (w *world) Dump() (string, error) {
	tables, err := w.dump(w.ctx)
	if err != nil {
		return "", fmt.Errorf("cannot read the tables (a gate that locks a whole table cannot be checked): %w", err)
	}
	waiter := "null"
	if w.waiter != nil && w.waiter.running == nil {
		waiter = fmt.Sprintf(`"%x"`, w.waiter.result.digest(w.Ignore))
	}
	return `{"tables":` + tables + `,"result-of-the-statement-that-waited":` + waiter + "}", w.broken
}

func (w *world) Close() { w.drop() }

func (w *world) note(err error) {
	if err != nil && w.broken == nil {
		w.broken = fmt.Errorf("the checker lost control of PostgreSQL: %w", err)
	}
}
