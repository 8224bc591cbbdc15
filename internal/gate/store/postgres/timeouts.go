package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// The server's timeouts would run by the real clock. So the proxy puts each one that a session has out of
// reach, and does in the server's place what it would do once that much time has passed in the check.

// A timeout is one of the server's settings.
type timeout struct {
	setting string
	// version is the first of PostgreSQL that has it.
	version       int
	code, message string
	// endsSession is false if it only ends a statement.
	endsSession bool
	// since says whether it is running for a session, and from when.
	since func(*session) (time.Duration, bool)
}

var timeouts = []timeout{
	{
		setting: "statement_timeout", code: cancelled, message: "canceling statement due to statement timeout",
		since: func(s *session) (time.Duration, bool) { return s.sentAt, s.waits() },
	},
	{
		setting: "lock_timeout", code: "55P03", message: "canceling statement due to lock timeout",
		since: func(s *session) (time.Duration, bool) { return s.settledAt, s.waits() },
	},
	{
		setting: "idle_in_transaction_session_timeout", code: "25P03", message: "terminating connection due to idle-in-transaction timeout", endsSession: true,
		since: func(s *session) (time.Duration, bool) {
			return s.settledAt, s.idlesWithLock() && s.backend.status != idle
		},
	},
	{
		setting: "idle_session_timeout", version: 14, code: "57P05", message: "terminating connection due to idle-session timeout", endsSession: true,
		since: func(s *session) (time.Duration, bool) {
			return s.settledAt, s.idlesWithLock() && s.backend.status == idle
		},
	},
	{
		setting: "transaction_timeout", version: 17, code: "25P04", message: "terminating connection due to transaction timeout", endsSession: true,
		since: func(s *session) (time.Duration, bool) {
			return s.begunAt, s.waits() || s.idlesWithLock() && s.backend.status != idle
		},
	},
}

// patience is what a session's timeouts depend on. Its moments are by the database's passed.
type patience struct {
	// limits has the settings that are not zero.
	limits map[string]time.Duration
	// begunAt is when its transaction began, sentAt when its last statement did, and settledAt when that ended or met its present lock.
	begunAt, sentAt, settledAt time.Duration
	// ended is the error of each statement since a timeout has ended the session, up to the end of its transaction.
	ended *pgproto3.ErrorResponse
}

// idlesWithLock is false between an autocommit statement and its commit, where only the proxy has made a pause.
func (s *session) idlesWithLock() bool {
	return (s.holds.wrote || s.holds.tables || s.holds.advisory != "") && !s.waits() && !s.wrapped && s.copy == nil
}

// A deadline is a timeout that is running.
type deadline struct {
	*timeout
	session *session
	left    time.Duration
}

func (s *session) deadlines() (all []deadline) {
	for i, t := range timeouts {
		if limit := s.limits[t.setting]; limit > 0 {
			if since, runs := t.since(s); runs {
				all = append(all, deadline{&timeouts[i], s, since + limit - s.passed})
			}
		}
	}
	return all
}

func nearest(all []deadline) deadline {
	return slices.MinFunc(all, func(a, b deadline) int { return cmp.Compare(a.left, b.left) })
}

// TimeOut implements store.Impatient. One timeout may free a statement before its own, so they fire in turn.
func (d *database) TimeOut(ctx context.Context, span time.Duration) (did []string, err error) {
	end := d.passed + span
	for err == nil {
		var all []deadline
		for _, s := range slices.Concat(d.waiters, d.sessions) { // In a tie, the oldest waiter is the first.
			all = append(all, s.deadlines()...)
		}
		if all == nil || d.passed+nearest(all).left > end {
			break
		}
		due := nearest(all)
		d.passed += due.left
		did = append(did, due.setting+" runs out")
		err = due.session.withWaitersInTurn(ctx, func() error { return due.fire(ctx) })
	}
	d.passed = end
	return did, err
}

func (due deadline) fire(ctx context.Context) error {
	s := due.session
	cause := failure(due.code, due.message)
	if s.waits() {
		if err := s.interrupt(ctx); err != nil {
			return err
		}
		s.exchange().timeOut(cause)
	}
	if !due.endsSession {
		return nil
	}
	// The connection stays, since a gate that cannot make another would be of no use in later histories.
	// It lets go of everything, and is left in a transaction that has failed.
	s.ended = cause
	s.holds = holds{}
	s.wrapped = s.wrapped || s.backend.status == idle
	e := &exchange{}
	for _, sql := range []string{"ROLLBACK", "SELECT pg_advisory_unlock_all()", "COMMIT", "BEGIN", "SELECT 1/0"} {
		e.addOurs(sql)
	}
	e.sync()
	return errors.Join(s.backend.send(ctx, e.request), s.backend.finish(ctx, e))
}

func (e *exchange) timeOut(cause *pgproto3.ErrorResponse) {
	e.fail(cause)
	e.timedOut = true
}

var rollback = regexp.MustCompile(`(?i)^\s*(ROLLBACK|ABORT)\b`)

// failIfEnded follows the server's answer to a statement.
func (st *statement) failIfEnded() {
	if e := cmp.Or(st.commit, st.query); st.ended != nil && (e.failure != nil || !rollback.MatchString(st.String())) {
		e.timeOut(st.ended)
	}
}

// outOfReach is added to a timeout on the server. The server thus still keeps each setting, and undoes it with its transaction.
const outOfReach = 1 << 30 * time.Millisecond

// defuse reads the timeouts of a session whose statement has ended, and puts them out of reach. A SELECT
// would take the transaction's snapshot, which SHOW and SET do not.
func (s *session) defuse(ctx context.Context) error {
	b := s.backend
	var version int
	_, _ = fmt.Sscan(strings.Replace(b.parameters["server_version"], ".", " ", 1), &version) // An odd one counts as old.
	known := slices.DeleteFunc(slices.Clone(timeouts), func(t timeout) bool { return t.version > version })
	e := &exchange{}
	for _, t := range known {
		e.addOurs("SHOW " + t.setting)
	}
	e.sync()
	if err := errors.Join(b.send(ctx, e.request), b.finish(ctx, e)); err != nil || len(e.rows) != len(known) {
		return err
	}
	scope := "LOCAL"
	if b.status == idle {
		scope = "SESSION"
	}
	s.limits = map[string]time.Duration{}
	for i, t := range known {
		var row pgproto3.DataRow
		_ = row.Decode(e.rows[i].body()) // The server sends no malformed row.
		limit := parseSetting(string(row.Values[0]))
		if limit == 0 {
			continue
		}
		b.hasTimeouts = true
		s.limits[t.setting] = limit % outOfReach
		if limit < outOfReach {
			if err := b.run(ctx, fmt.Sprint("SET ", scope, " ", t.setting, " = ", (limit+outOfReach).Milliseconds())); err != nil {
				return err
			}
		}
	}
	return nil
}

var settingUnits = map[string]time.Duration{"ms": time.Millisecond, "s": time.Second, "min": time.Minute, "h": time.Hour, "d": 24 * time.Hour}

// parseSetting reads a span as SHOW writes it, such as "5min" or "0".
func parseSetting(text string) time.Duration {
	var count time.Duration
	var unit string
	_, _ = fmt.Sscanf(text, "%d%s", &count, &unit) // Zero has no unit.
	return count * settingUnits[unit]
}

// noteTimeouts follows each Run of a statement.
func (st *statement) noteTimeouts(ctx context.Context) error {
	b := st.backend
	words := strings.ToLower(st.String())
	b.hasTimeouts = b.hasTimeouts || strings.Contains(words, "_timeout")
	if b.status == idle {
		st.ended = nil
	}
	switch {
	case st.waits() && (st.hidesTimeouts || strings.Contains(words, "lock_timeout")):
		st.server.miss("a statement waits for a lock, and lock_timeout is set or caught within a function or that same query, where fencesim cannot follow it; " +
			"set it by a statement of its own, and catch it in the service")
	case b.hasTimeouts && !st.waits() && st.copy == nil && b.status != aborted && !st.settingUp():
		return st.defuse(ctx)
	}
	return nil
}

const askHiddenTimeouts = `
SELECT FROM pg_proc WHERE oid >= 16384
AND (concat(prosrc, proconfig) ILIKE '%lock\_timeout%' OR prosrc ILIKE '%lock\_not\_available%' AND prosrc NOT ILIKE '%nowait%')`

func (d *database) findHiddenTimeouts(ctx context.Context) error {
	rows, err := d.ask(ctx, askHiddenTimeouts)
	d.hidesTimeouts = len(rows) > 0
	return err
}
