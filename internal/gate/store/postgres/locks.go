package postgres

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/fencesim/fencesim/internal/verdict"
)

// holds is what the server keeps for a session, as it has told us.
type holds struct {
	// wrote says that the transaction has written or locked a row, and tables that it has locked a whole table.
	wrote, tables bool
	// snapshot says that the transaction goes on seeing the data as it was, as above READ COMMITTED.
	snapshot bool
	// serializable says that the server tracks what the transaction has read.
	serializable bool
	advisory     string
}

func (h holds) inTransaction() bool { return h.wrote || h.tables || h.snapshot }
func (h holds) any() bool           { return h != holds{} }

// askHolds counts any use of a logged sequence as a write, because one in 32 gives its transaction an id.
// A serializable transaction that has only written has no SIReadLock yet, but then nothing that
// others do can conflict with its reads either.
const askHolds = `
SELECT bool_or(locktype = 'transactionid' OR mode = 'RowExclusiveLock' AND (SELECT relkind = 'S' AND relpersistence = 'p' FROM pg_class WHERE oid = relation)),
       bool_or(locktype = 'relation' AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock', 'SIReadLock')),
       (SELECT backend_xmin IS NOT NULL FROM pg_stat_get_activity($1)),
       bool_or(mode = 'SIReadLock'),
       string_agg(concat_ws(':', mode, classid, objid, objsubid), ' ' ORDER BY classid, objid, objsubid, mode) FILTER (WHERE locktype = 'advisory')
FROM pg_locks WHERE pid = $1`

// look asks the server what an idle session holds.
func (s *session) look(ctx context.Context) error {
	rows, err := s.ask(ctx, askHolds, s.backend.pidText())
	if err != nil {
		return err
	}
	is := func(column int) bool { return string(rows[0][column]) == "t" }
	s.holds = holds{advisory: string(rows[0][4])}
	if s.backend.status != idle {
		s.holds.wrote = is(0)
		s.holds.tables = is(1)
		s.holds.snapshot = is(2)
		s.holds.serializable = is(2) && is(3)
	}
	return nil
}

func (b *backend) pidText() string { return strconv.FormatUint(uint64(b.pid), 10) }

// await sends an exchange, and returns once it is done or waits for another session's lock.
func (st *statement) await(ctx context.Context, e *exchange) error {
	if err := st.backend.send(ctx, e.request); err != nil {
		return err
	}
	st.running = st
	st.sentAt = st.passed
	return st.settle(ctx)
}

func (s *session) waits() bool { return slices.Contains(s.waiters, s) }

func (s *session) exchange() *exchange {
	if s.running.commit != nil {
		return s.running.commit
	}
	return s.running.query
}

// settle returns when the running statement has ended, or is blocked by another session of the gate.
func (s *session) settle(ctx context.Context) error {
	e := s.exchange()
	before := s.blockers
	s.blockers = nil
	// A statement that was blocked is likely to be so still, and a new one is likely to end at once.
	patience := time.Millisecond
	if s.waits() {
		patience = 0
	}
	for ; s.blockers == nil; patience = min(2*patience+time.Millisecond, 50*time.Millisecond) {
		if err := s.backend.receive(e, patience); err != nil {
			return err
		}
		if e.done {
			s.stopWaiting()
			return nil
		}
		if err := s.findBlockers(ctx); err != nil {
			return err
		}
	}
	if s.needs(s.backend.pid, len(s.waiters)) {
		// The server would take a second to see the deadlock, and pick its victim by the clock.
		err := s.interrupt(ctx)
		e.fail(failure(deadlock, "deadlock detected"))
		return err
	}
	if !s.waits() {
		s.waiters = append(s.waiters, s)
	}
	// To move up in a queue is to wait on for the same lock.
	if !slices.ContainsFunc(s.blockers, func(pid uint32) bool { return slices.Contains(before, pid) }) {
		s.settledAt = s.passed
	}
	return nil
}

const askBlockers = `SELECT unnest(pg_blocking_pids($1) || pg_safe_snapshot_blocking_pids($1))`

func (s *session) findBlockers(ctx context.Context) error {
	rows, err := s.ask(ctx, askBlockers, s.backend.pidText())
	s.blockers = nil
	for _, row := range rows {
		pid, _ := strconv.ParseUint(string(row[0]), 10, 32)
		// The server's own workers hold a lock only for a moment.
		if s.pids[uint32(pid)] {
			s.blockers = append(s.blockers, uint32(pid))
		}
	}
	return err
}

// needs says whether s waits for a process, through at most so many other sessions.
func (s *session) needs(pid uint32, others int) bool {
	return slices.Contains(s.blockers, pid) || others > 0 && slices.ContainsFunc(s.waiters, func(w *session) bool {
		return w != s && slices.Contains(s.blockers, w.backend.pid) && w.needs(pid, others-1)
	})
}

func (s *session) stopWaiting() {
	s.settledAt = s.passed
	s.blockers = nil
	s.waiters = slices.DeleteFunc(s.waiters, func(w *session) bool { return w == s })
}

// interrupt ends a statement that is blocked.
func (s *session) interrupt(ctx context.Context) error {
	s.stopWaiting()
	_, err := s.ask(ctx, "SELECT pg_cancel_backend($1)", s.backend.pidText())
	if err != nil {
		return err
	}
	return s.backend.finish(ctx, s.exchange())
}

const errUnpausable verdict.Gap = "two statements wait for a lock at once, and would race for it on this server, whose processes cannot be paused from here; " +
	"let fencesim start its own server, or set bounds.overlap=2"

// withWaitersInTurn does something that may release a lock, and then lets the other sessions'
// waiting statements get as far as they can.
//
// Two statements that one commit wakes would race for the row, and the same calls would no longer
// give the same answers. So their processes are paused meanwhile, and go on one at a time, the oldest
// first. Each keeps the snapshot with which it began. The search tries every order of arrival.
func (s *session) withWaitersInTurn(ctx context.Context, release func() error) (err error) {
	others := slices.DeleteFunc(slices.Clone(s.waiters), func(w *session) bool { return w == s })
	racing := len(others) > 1
	if racing && !s.server.pausable {
		return errUnpausable
	}
	setPaused := func(w *session, paused bool) {
		if racing {
			err = errors.Join(err, pause(w.backend.pid, paused))
		}
	}
	for _, w := range others {
		setPaused(w, true)
		defer setPaused(w, false)
	}
	err = errors.Join(err, release())
	for moved := true; moved && err == nil; {
		moved = false
		for _, w := range others {
			if !w.waits() {
				continue
			}
			before := w.blockers
			setPaused(w, false)
			err = errors.Join(err, w.settle(ctx))
			if w.blockers != nil {
				setPaused(w, true)
			}
			moved = moved || racing && !slices.Equal(before, w.blockers)
		}
	}
	return err
}
