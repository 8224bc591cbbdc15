package pggate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/fencesim/fencesim/internal/gate/live"
)

var errCutOff = errors.New("the connection was cut off")

// progress is what a call has done since it last paused.
type progress struct {
	started bool
	seen    []byte
}

// perform runs a statement of the gate as steps of the current call.
func (w *world) perform(s *session, st statement) result {
	c := w.call
	if w.progress[c] == nil {
		w.progress[c] = &progress{}
	}
	p := w.progress[c]
	pause := func() bool {
		seen := fmt.Sprintf(`"%x"`, p.seen)
		p.seen = nil
		return w.WholeCalls || c.Wait(live.Response{Paused: true, State: seen})
	}
	// Where nothing has happened yet, a pause would only be a later arrival.
	if (p.started || !w.stateless) && !pause() {
		return result{err: errCutOff}
	}
	p.started = true
	s.locksAdvisory = s.locksAdvisory || strings.Contains(strings.ToLower(st.text), "advisory")

	// Without a pause before its commit, an autocommit statement would seem to take no time at all.
	autocommit := s.status() == idle && !st.steersTransaction()
	if autocommit {
		w.note(s.exec(w.ctx, "BEGIN"))
	}
	r := w.execute(s, st)
	if c.Unwinding() {
		return r
	}
	p.seen = r.digest(w.Ignore)
	switch {
	case !autocommit:
	case r.err != nil:
		w.rollBack(s)
	case !pause():
		return result{err: errCutOff}
	default:
		if commit := w.execute(s, statement{text: "COMMIT"}); commit.err != nil {
			r, p.seen = commit, commit.digest(nil)
		}
	}
	if c.Unwinding() || !w.stateless && !pause() {
		return result{err: errCutOff}
	}
	return r
}

// execute keeps the call blocked for as long as its statement is, and tells the trace.
func (w *world) execute(s *session, st statement) result {
	c := w.call
	r := w.await(s, st)
	switch {
	case c.Unwinding():
		return result{err: errCutOff}
	case st.steersTransaction() && r.err == nil:
		c.Did(st.String())
	default:
		c.Did(fmt.Sprintf("%s ⇒ %s", st, r))
	}
	if s.status() == idle {
		w.released(s)
	}
	return r
}

// await leaves only one statement at a time waiting on the server. Two would race each other when
// their lock is released, and the same calls would no longer give the same answers. A further one
// is taken back, and tried again at each resume.
func (w *world) await(s *session, st statement) result {
	c := w.call
	if s.status() == aborted || !slices.ContainsFunc(w.sessions[:w.taken], func(other *session) bool { return other != s && other.mayHoldLocks() }) {
		s.waitsFor = nil
		return s.run(w.ctx, st)
	}
	for {
		mayWait := w.waiter == nil || st.steersTransaction()
		if !mayWait {
			w.note(s.exec(w.ctx, "SAVEPOINT fencesim"))
		}
		done := make(chan result, 1)
		s.running = done
		go func() { done <- s.run(w.ctx, st) }()

		switch w.settle(s); {
		case s.running == nil:
			if !mayWait && s.result.err == nil {
				w.note(s.exec(w.ctx, "RELEASE fencesim"))
			}
			return s.result
		case s.needs(s, len(w.sessions)):
			// The server would take a second to see the deadlock, and pick its victim by the clock.
			w.interrupt(s)
			s.waitsFor = nil
			return result{err: &pgconn.PgError{Severity: "ERROR", Code: "40P01", Message: "deadlock detected"}}
		case mayWait && w.waiter != nil:
			w.interrupt(s)
			w.note(fmt.Errorf("%s waits for a lock while another statement does, as with a deferred constraint", st))
			return s.result
		case mayWait:
			for w.waiter = s; s.running != nil; {
				if !c.Wait(live.Response{Blocked: true, State: `"waiting"`, Did: st.String() + " ⇒ waits for a lock"}) {
					return result{}
				}
			}
			w.waiter = nil
			return s.result
		}
		w.interrupt(s)
		if !c.Wait(live.Response{Blocked: true, State: `"queued"`, Did: st.String() + " ⇒ waits for a lock", Undone: w.takeBack(s)}) {
			return result{}
		}
	}
}

// takeBack undoes an interrupted statement, and says whether the call is none the wiser for it.
// Above READ COMMITTED it keeps the snapshot.
func (w *world) takeBack(s *session) bool {
	results, err := s.conn.Conn().PgConn().Exec(w.ctx, "ROLLBACK TO fencesim; RELEASE fencesim; SHOW transaction_isolation").ReadAll()
	w.note(err)
	return err == nil && w.stateless && string(results[2].Rows[0][0]) == "read committed"
}

func (s *session) mayHoldLocks() bool {
	return s.running != nil || s.status() != idle || s.locksAdvisory
}

// settle returns when a session's statement has ended, or is blocked by another session of the gate.
func (w *world) settle(s *session) {
	for s.waitsFor = nil; s.waitsFor == nil && w.broken == nil; {
		pids, err := w.blockers(w.ctx, s.pid)
		w.note(err)
		select {
		case s.result = <-s.running:
			s.running = nil
			return
		default:
		}
		for _, other := range w.sessions {
			if slices.Contains(pids, other.pid) {
				s.waitsFor = append(s.waitsFor, other)
			}
		}
	}
}

// needs says whether s waits for the target, through at most so many others.
func (s *session) needs(target *session, others int) bool {
	return others >= 0 && slices.ContainsFunc(s.waitsFor, func(other *session) bool { return other == target || other.needs(target, others-1) })
}

// interrupt ends a statement that is blocked.
func (w *world) interrupt(s *session) {
	if w.note(w.cancel(w.ctx, s.pid)); w.broken != nil {
		w.drop()
	}
	s.result, s.running = <-s.running, nil
}

func (w *world) rollBack(s *session) {
	if s.status() != idle {
		w.note(s.exec(w.ctx, "ROLLBACK"))
	}
	w.released(s)
}

// released forgets a transaction that has ended.
func (w *world) released(s *session) {
	s.waitsFor, s.within = nil, nil
	for _, other := range w.sessions {
		other.waitsFor = slices.DeleteFunc(other.waitsFor, func(holder *session) bool { return holder == s })
	}
}
