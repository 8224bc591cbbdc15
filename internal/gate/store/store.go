// Package store checks a gate whose state lives in a real database. It stands between several
// instances of the gate and their stores, holds each statement that they send, and lets one go at
// a time, so that every statement is a step of the search.
//
// This file is what a kind of store implements. The package owns the gate's sockets and decides
// when anything happens, so a store needs no goroutine and no lock: all of its methods but
// Server.Open are called from one goroutine at a time, and return when the server has answered.
package store

import (
	"context"
	"time"
)

// A Server is a running PostgreSQL or Redis on which databases can be had.
type Server interface {
	// Kind is the word that --store takes, such as "postgres".
	Kind() string
	// Origin returns the empty database in which the set-up runs. It is called once, and first.
	Origin(ctx context.Context) (Database, error)
	// Open returns a database that holds what the set-up left. It is called after the origin has
	// been closed, and from several goroutines. A server that can give only one database returns
	// that one each time, and says so with Shared. The drivers then take turns.
	Open(ctx context.Context) (Database, error)
	Shared() bool
	// Close removes all that was made on the server. It may be called while a statement hangs.
	Close()
}

// A Limited server can keep only so many calls in a repeatable order. Zero means any number.
type Limited interface{ MaxOverlap() int }

// A Database is the data that the instances of one driver share.
type Database interface {
	// Env returns the NAME=VALUE pairs by which a gate finds a proxy at an address on loopback.
	// They hold nothing of the real server's address or password. An empty value unsets its name.
	Env(address string) []string
	// Accept returns the store's side of a connection that a gate has just made.
	Accept() Session
	// Snapshot reads the committed data. The first one is taken once the gate has started.
	Snapshot(ctx context.Context) (Snapshot, error)
	// Restore puts back a snapshot of this database. No session holds anything at that time.
	Restore(ctx context.Context, to Snapshot) error
	// SetClock sets the time that statements see from now on. It may go back.
	SetClock(ctx context.Context, now time.Time) error
	Close()
}

// An Expiring database has data with a time to live.
type Expiring interface {
	// Expire lets time pass for that data, removes what is due, and words that. A snapshot saves how much has passed.
	Expire(span time.Duration) (did string, err error)
}

// An Impatient database has timeouts for its sessions.
type Impatient interface {
	// TimeOut lets time pass for the sessions, and words each timeout that fires.
	TimeOut(ctx context.Context, span time.Duration) (did []string, err error)
}

// A Snapshot is the committed data at one moment.
type Snapshot struct {
	// Facts has one line of text for each row or key, in any order, with ids and times as they are.
	// What has not changed since the first snapshot may be left out.
	Facts []string
	// Timers has the time that is left to whatever will expire.
	Timers []time.Duration
	// Saved is whatever else Restore needs.
	Saved any
	// Gap is a sentence that says what cannot be vouched for, such as a client around the proxy.
	Gap string
}

// A Session is one connection of a gate.
type Session interface {
	// Parse cuts the first statement off what the gate has sent, and returns its size in bytes. It
	// returns nil while that is incomplete, and an error for input that is malformed or too large.
	// It may be called before earlier statements have run, and must not keep input.
	Parse(input []byte) (statement Statement, size int, err error)
	// Holds says what the server keeps for this session that can matter to a later statement.
	Holds() Holding
	// Wipe lets go of all that the session holds, as a crash would, but leaves it usable.
	Wipe(ctx context.Context) error
	// Close ends the session as a crash would: nothing more of it takes effect.
	Close(ctx context.Context) error
}

// An Onlooker is a session that wants to know if it serves only reads, so that these leave no trace.
type Onlooker interface{ LookOn() }

// A Holding is a session's share of the state, such as an open transaction or a WATCH.
// The zero value holds nothing.
type Holding struct {
	// Text is equal for two sessions only if they will behave alike. Ids and times in it are renamed.
	Text string
	// Unseen says that the session has done more than Text tells, as with writes that are not committed.
	// It is then also known by its statements, and by the committed data on which each of them ran.
	Unseen bool
	// Follows says that what the session will do also depends on the writes of others from now on,
	// as with a snapshot or a WATCH. They are then added to the state.
	Follows Following
	// Wide says that even a statement which does not meddle may wait for the session, or change what it holds.
	Wide bool
	// Timeout is the time that is left until the server takes something from the session, if it ever does.
	Timeout time.Duration
}

// Following is how much of the other sessions' steps a session's future depends on.
type Following uint8

// The degrees of following.
const (
	FollowsNothing Following = iota
	FollowsWrites
	FollowsAll
)

// A Statement is the least that a gate can have a store do: a query, a commit, a command or a script.
// Those of one session run in order. Only the first of them is ever asked anything but String.
type Statement interface {
	// Private says that the statement neither reads nor changes anything that sessions share, as with
	// a ping, a BEGIN or a command that MULTI queues. It is then no step, and runs at once.
	Private(ctx context.Context) (bool, error)
	// Run executes the statement. If the result is Blocked or Unfinished, Run is called again later.
	Run(ctx context.Context) (Result, error)
	// Waits is true while a blocked statement could get no further, so that Run need not be tried.
	Waits() bool
	// Refuse ends a statement that is not private without any effect, also one that is blocked or
	// unfinished, and returns an error reply for it. That is how calls unwind after a crash.
	Refuse(ctx context.Context) (reply []byte, err error)
	// String words the statement with its arguments, on one line.
	String() string
}

// A Transactional statement tells what it means for a client that gives up.
type Transactional interface {
	// NeedsCommit says that it has no effect unless the gate sends more.
	NeedsCommit() bool
	// IsFarewell says that the gate only waits for the connection to end.
	IsFarewell() bool
}

// A Valued statement lets the text of each of its values be changed, on the way in and on the way out.
type Valued interface {
	// ChangeValues is called before the statement is asked anything else.
	ChangeValues(change func(string) string)
	ChangeReply(reply []byte, change func(string) string) []byte
}

// A Result is what one Run of a statement did.
type Result struct {
	// Reply is sent to the gate. Nothing is, while the statement is blocked or unfinished.
	Reply []byte
	// Saw is all that the gate can learn from the reply, as text. The call is known by it from then on.
	// The order of its lines does not count. It is ignored for a private statement.
	Saw string
	// Opaque keeps the statement's own words out of the state, because they may never repeat.
	Opaque bool
	// Did words the step for a trace, as in "GET run:1 ⇒ nil". It may be empty.
	Did string

	// Blocked says that the statement waits for another session.
	Blocked bool
	// Unfinished says that a further step belongs to it, such as the commit of an autocommit statement.
	Unfinished bool
	// Earlier says that it had taken effect already, in the step that released its lock. To hear of that is no step.
	Earlier bool
	// Glance says that it has only taken the time, which a further step will use.
	Glance bool
	// Prelude says that it only prepared for the next statement, which is to run in the same step.
	Prelude bool
	// Wrote says that the committed data may have changed.
	Wrote bool
	// Meddles says that it may have taken or given up a lock, or would have waited for one on a row.
	Meddles bool
	// Clock says that it may have read the store's clock.
	Clock bool
	// TimedOut says that it has failed by one of the server's timeouts.
	TimedOut bool
	// Hangup closes the connection once the reply is sent.
	Hangup bool

	// Gap is a sentence that says what of the statement could not be covered.
	Gap string
}
