package postgres

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/fencesim/fencesim/internal/gate/store"
)

// A statement is messages of a gate that execute at most one query.
type statement struct {
	*session
	parts []part

	// resolved says that the fields below it have been worked out from the parts.
	resolved bool
	// portal is what it executes, or nil.
	portal *portal
	// prepares is the text that it prepares, if any.
	prepares string
	// bound has the statement of each Bind in turn.
	bound []*preparedStatement
	reach reach
	// step says that the statement is not private.
	step bool

	// query is the exchange of the gate's own messages, and commit that with which we end a wrapping.
	query, commit *exchange
	// bare says that it must not be wrapped in a transaction.
	bare bool
	gap  string
}

// A part is a message, as it came and as it reads.
type part struct {
	raw     message
	decoded pgproto3.Message
}

func (st *statement) first() byte { return st.parts[0].raw.kind() }

// syncs says that the gate now expects ReadyForQuery, and that a transaction that it has not begun ends.
func (st *statement) syncs() bool {
	last := st.parts[len(st.parts)-1].raw.kind()
	return last == 'S' || last == 'Q'
}

// resolve follows the names of prepared statements and portals, as the server will.
func (st *statement) resolve() {
	if st.resolved {
		return
	}
	st.resolved = true
	for _, p := range st.parts {
		switch m := p.decoded.(type) {
		case *pgproto3.Query:
			st.portal = &portal{preparedStatement: &preparedStatement{sql: m.String}}
		case *pgproto3.Parse:
			st.statements[m.Name] = &preparedStatement{sql: m.Query, types: m.ParameterOIDs}
			st.prepares = m.Query
		case *pgproto3.Bind:
			prepared := cmp.Or(st.statements[m.PreparedStatement], &preparedStatement{sql: "EXECUTE " + m.PreparedStatement})
			st.portals[m.DestinationPortal] = &portal{prepared, m}
			st.bound = append(st.bound, prepared)
		case *pgproto3.Execute:
			st.portal = cmp.Or(st.portals[m.Portal], &portal{preparedStatement: &preparedStatement{sql: "FETCH " + m.Portal}})
		case *pgproto3.Close:
			if m.ObjectType == 'S' {
				delete(st.statements, m.Name)
			} else {
				delete(st.portals, m.Name)
			}
		}
	}
}

func (st *statement) Private(ctx context.Context) (private bool, err error) {
	if st.backend == nil {
		return false, errors.New("a statement came on a connection that was refused")
	}
	if st.query != nil {
		return false, nil
	}
	if st.skipping || st.settingUp() || st.first() == 'X' || st.first() == 'd' {
		return true, nil
	}
	st.resolve()
	switch {
	case st.portal != nil:
		st.reach, err = st.server.probe.reachOf(ctx, st.portal, st.String())
	case st.first() == 'c' || st.first() == 'f' || st.bound != nil:
		st.reach = shared // A query takes its snapshot when it is bound.
	case st.prepares != "":
		st.reach = detached
	}
	switch open := st.backend.status == inTransaction; {
	case st.wrapped && st.syncs() && st.holds.any():
		st.step = true // The Sync is a commit.
	case st.reach == shared, st.ended != nil:
		st.step = true
	case st.reach == ending || st.reach == alone:
		st.step = st.holds.any() || st.backend.status == aborted
	case st.preparesAside():
	case st.reach == detached:
		// It may be what takes the transaction's snapshot, or what gives up an advisory lock.
		st.step = open && !st.holds.snapshot || st.portal != nil && st.holds.advisory != ""
	}
	return !st.step, err
}

// preparesAside says that the statement only prepares a query inside a transaction, and can leave no trace
// there. Only a new connection does that, so the gate must get on to the query itself within the same step.
func (st *statement) preparesAside() bool {
	b := st.backend
	return st.reach == detached && st.portal == nil && st.syncs() && b.status == inTransaction && !st.wrapped && (b.stepped || !b.adjusted)
}

// NeedsCommit implements store.Transactional.
func (st *statement) NeedsCommit() bool {
	return st.backend != nil && st.backend.status != idle && !st.wrapped && st.reach != ending
}

// IsFarewell implements store.Transactional.
func (st *statement) IsFarewell() bool { return st.first() == 'X' }

func (st *statement) Waits() bool { return st.running == st && st.waits() }

func (st *statement) Run(ctx context.Context) (result store.Result, err error) {
	switch kind := st.first(); {
	case kind == 'X':
		return store.Result{Hangup: true}, nil
	case kind == 'd' && st.copy != nil:
		return result, st.backend.send(ctx, st.parts[0].raw)
	case kind == 'd', st.copy == nil && (kind == 'c' || kind == 'f'), st.skipping && !st.syncs():
		return result, nil // The server would drop it too.
	case st.Waits():
		return store.Result{Blocked: true}, nil
	case st.stallsAfterBegin():
		return store.Result{Unfinished: true, Glance: true, Did: "BEGIN"}, nil
	}
	answered := st.running == st && st.commit == nil
	held := st.holds.any()
	err = st.withWaitersInTurn(ctx, func() (err error) {
		result, err = st.advance(ctx)
		return err
	})
	result.Earlier = answered && !result.Blocked && !result.Wrote
	result.Meddles = held || st.holds.any() || st.mayWaitUnseen()
	for _, e := range []*exchange{st.query, st.commit} {
		if e != nil && e.readClock {
			result.Clock = true
			e.readClock = false
		}
		if e != nil && e.timedOut { // Whether a client had yet to prepare the statement must not count.
			result.TimedOut = true
			result.Opaque = true
			result.Saw = e.failure.Code
		}
	}
	if err != nil {
		return result, err
	}
	return result, st.noteTimeouts(ctx)
}

// advance takes a statement as far as its result, a lock that it must wait for, or its commit.
func (st *statement) advance(ctx context.Context) (store.Result, error) {
	before := st.holds
	var err error
	switch {
	case st.running == st: // It has waited, and has its answer now.
	case st.query == nil:
		err = st.begin(ctx)
	default:
		err = st.beginCommit(ctx)
	}
	if err == nil && !st.Waits() && st.commit == nil && st.needsNoWrapping() {
		err = st.repeatBare(ctx)
	}
	if err != nil || st.Waits() {
		return store.Result{Blocked: true, Did: st.did("waits for a lock")}, err
	}
	st.running = nil
	st.failIfEnded()
	if st.commit != nil {
		return st.committed(ctx)
	}
	if st.query.copying {
		st.copy = st
		return store.Result{Reply: st.query.reply, Prelude: true, Did: st.String()}, nil
	}
	if err := st.review(ctx); err != nil {
		return store.Result{}, err
	}

	result := store.Result{Saw: st.saw(), Did: st.did(st.outcome()), Gap: st.gap}
	result.Wrote = st.step && st.mayHaveCommitted(before)
	// Drivers make up the names of savepoints and functions, and arguments may be those of ignored columns.
	isPlain := st.query.ran(dataCommands) == max(1, len(st.query.tags)) || st.reach == ending && !strings.Contains(st.String(), " ")
	result.Opaque = !isPlain || len(st.server.Ignore) > 0
	if st.changedNothing(before) {
		result = store.Result{Prelude: true}
	}
	if st.wrapped && st.syncs() && st.backend.status == inTransaction && st.holds.inTransaction() && !st.onlooker {
		// Without a pause before its commit, an autocommit statement would seem to take no time at all.
		result.Unfinished = st.step
		if st.step {
			return result, nil
		}
	}
	if st.wrapped && st.syncs() {
		if err := st.beginCommit(ctx); err != nil || st.Waits() {
			return store.Result{Blocked: true, Did: result.Did}, err
		}
		st.running = nil
		end, err := st.committed(ctx)
		result.Reply = end.Reply
		result.Wrote = result.Wrote || end.Wrote
		result.Saw += end.Saw
		return result, err
	}
	result.Reply = st.reply()
	return result, nil
}

// committed is the result of the commit that ends a wrapping.
func (st *statement) committed(ctx context.Context) (store.Result, error) {
	result := store.Result{Opaque: true, Wrote: st.holds.wrote, Did: st.did(st.outcome())}
	if st.commit.failure != nil {
		result.Saw = st.outcome()
	}
	st.wrapped = false
	result.Reply = st.reply()
	return result, st.afterTransaction(ctx)
}

// reply is all that the gate gets.
func (st *statement) reply() []byte {
	reply := st.query.reply
	if st.commit != nil {
		reply = append(reply, st.commit.reply...)
	}
	st.skipping = !st.syncs() && st.query.failure != nil
	if !st.syncs() {
		return reply
	}
	return encode(reply, &pgproto3.ReadyForQuery{TxStatus: st.backend.status})
}

func (st *statement) Refuse(ctx context.Context) (reply []byte, err error) {
	err = st.withWaitersInTurn(ctx, func() error { return st.giveUp(ctx) })
	if st.query == nil {
		st.query = &exchange{}
		// A server never refuses to close a prepared statement, so the gate takes its name to be free.
		for _, p := range st.parts {
			if m, is := p.decoded.(*pgproto3.Close); is && m.ObjectType == 'S' {
				err = errors.Join(err, st.unprepare(ctx, m.Name))
			}
		}
	}
	// What the server has answered so far stays, as the gate must know what has been prepared.
	st.commit = nil
	st.query.fail(failure(cancelled, "fencesim has cut this call off, as a crash would"))
	return st.reply(), err
}

// fail makes an exchange end with an error, in place of any that it has.
func (e *exchange) fail(with *pgproto3.ErrorResponse) {
	if e.failure == nil {
		e.failureAt = len(e.reply)
	}
	e.failure = with
	e.reply = encode(e.reply[:e.failureAt], with)
}
