package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// The states of a session's transaction, as the server reports them.
const (
	idle          = 'I'
	inTransaction = 'T'
	aborted       = 'E'
)

// A backend is a connection to the real server.
type backend struct {
	conn       net.Conn
	pid        uint32
	parameters map[string]string
	settings   string
	status     byte
	unread     []byte
	// hasTimeouts says that one of the server's timeouts may have been set on it.
	hasTimeouts bool
	progress
}

// progress is how far a backend's transaction has come.
type progress struct {
	// began is the time that its now() shows.
	began time.Time
	// stepped says that it has had a step, touched one on shared data, and adjusted a SET or a SAVEPOINT.
	stepped, touched, adjusted bool
}

// A message is one of the wire protocol: a letter, a length and a body.
type message []byte

const headerSize = 5

func (m message) kind() byte   { return m[0] }
func (m message) body() []byte { return m[headerSize:] }

// cutMessage returns the first message of some bytes, or nil while it is incomplete.
func cutMessage(data []byte) (message, error) {
	if len(data) < headerSize {
		return nil, nil
	}
	size := 1 + int64(binary.BigEndian.Uint32(data[1:]))
	switch {
	case size < headerSize:
		return nil, fmt.Errorf("a message of type %q has an impossible length", data[0])
	case size > maxStatement:
		return nil, errTooLarge
	case size > int64(len(data)):
		return nil, nil
	}
	return message(data[:size]), nil
}

// encode appends messages that we made ourselves, which are far too small for Encode to fail.
func encode(to []byte, messages ...pgproto3.Message) []byte {
	for _, m := range messages {
		to, _ = m.Encode(to)
	}
	return to
}

// An exchange is messages for the server, and what has come back so far.
type exchange struct {
	request []byte
	// awaited has an entry for each message whose answer is still to come.
	awaited []awaited

	// reply is what the gate is to be sent, up to but without the closing ReadyForQuery.
	reply   []byte
	fields  []pgproto3.FieldDescription
	rows    []message
	tags    []string
	failure *pgproto3.ErrorResponse
	// failureAt is where in reply the failure begins.
	failureAt int
	// done says that the server is ready again, or waits for the data of a COPY.
	done, copying bool
	// beganTwice says that a BEGIN came inside a transaction.
	beganTwice bool
	readClock  bool
	// timedOut says that the failure is that of one of the server's timeouts.
	timedOut bool
}

type awaited struct {
	// ours says that the gate did not send the message, and must not get its answer.
	ours bool
	// simple says that it is a query of the simple protocol, whose answer may have any number of parts.
	simple    bool
	describes *preparedStatement
}

// ourName names the statement and the portal that we use inside a gate's session. The unnamed ones
// will not do, because the gate may come back to its own.
const ourName = "fencesim"

// addOurs adds a statement of our own.
func (e *exchange) addOurs(sql string) {
	for _, m := range []pgproto3.Message{
		&pgproto3.Close{ObjectType: 'P', Name: ourName}, &pgproto3.Close{ObjectType: 'S', Name: ourName},
		&pgproto3.Parse{Name: ourName, Query: sql}, &pgproto3.Bind{DestinationPortal: ourName, PreparedStatement: ourName}, &pgproto3.Execute{Portal: ourName},
	} {
		e.request = encode(e.request, m)
		e.awaited = append(e.awaited, awaited{ours: true})
	}
}

func (e *exchange) sync() { e.request = encode(e.request, &pgproto3.Sync{}) }

func (b *backend) send(ctx context.Context, request []byte) error {
	deadline, _ := ctx.Deadline()
	_ = b.conn.SetWriteDeadline(deadline) // If it fails, so does the write.
	_, err := b.conn.Write(request)
	return err
}

// receive reads until the exchange is done, or for about as long as patience.
func (b *backend) receive(e *exchange, patience time.Duration) error {
	_ = b.conn.SetReadDeadline(time.Now().Add(patience)) // If it fails, so does the read.
	for !e.done {
		m, err := cutMessage(b.unread)
		if err != nil {
			return err
		}
		if m != nil {
			b.unread = b.unread[len(m):]
			if err := b.take(e, m); err != nil {
				return err
			}
			continue
		}
		if cap(b.unread)-len(b.unread) < 512 {
			b.unread = slices.Grow(b.unread, 16<<10)
		}
		n, err := b.conn.Read(b.unread[len(b.unread):cap(b.unread)])
		b.unread = b.unread[:len(b.unread)+n]
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil
		case err != nil && e.failure != nil:
			return fmt.Errorf("PostgreSQL closed a connection: %s", e.failure.Message)
		case err != nil:
			return fmt.Errorf("PostgreSQL closed a connection: %w", err)
		}
	}
	return nil
}

// finish reads until the exchange is done.
func (b *backend) finish(ctx context.Context, e *exchange) error {
	for !e.done {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := b.receive(e, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// run executes a statement of our own that cannot wait for a lock.
func (b *backend) run(ctx context.Context, sql string) error {
	var e exchange
	e.addOurs(sql)
	e.sync()
	if err := b.send(ctx, e.request); err != nil {
		return err
	}
	if err := b.finish(ctx, &e); err != nil {
		return err
	}
	if e.failure != nil {
		return fmt.Errorf("%s failed: %s", sql, e.failure.Message)
	}
	return nil
}

// take adds a message from the server to an exchange.
func (b *backend) take(e *exchange, m message) (err error) {
	var current awaited
	if len(e.awaited) > 0 {
		current = e.awaited[0]
	}
	closes := false
	switch m.kind() {
	case 'Z':
		var ready pgproto3.ReadyForQuery
		err = ready.Decode(m.body())
		b.status = ready.TxStatus
		e.done = true
		return err
	case 'E':
		e.failure = &pgproto3.ErrorResponse{}
		e.failureAt = len(e.reply)
		e.awaited = nil
		e.reply = append(e.reply, m...)
		return e.failure.Decode(m.body())
	case 'N':
		var notice pgproto3.NoticeResponse
		err = notice.Decode(m.body())
		e.readClock = e.readClock || notice.Code == clockRead
		e.beganTwice = e.beganTwice || notice.Code == activeTransaction
		// A gate's BEGIN may meet the one with which we have wrapped it, and its ROLLBACK may follow ours.
		if notice.Code == clockRead || notice.Code == activeTransaction || notice.Code == noTransaction {
			return nil
		}
	case 't':
		if current.describes != nil {
			var description pgproto3.ParameterDescription
			err = description.Decode(m.body())
			current.describes.types = description.ParameterOIDs
		}
	case 'T', 'n':
		var description pgproto3.RowDescription
		if m.kind() == 'T' {
			err = description.Decode(m.body())
		}
		if current.describes != nil {
			current.describes.fields = description.Fields
			current.describes.described = true
		} else {
			e.fields = description.Fields
		}
		closes = true
	case 'D':
		e.rows = append(e.rows, m)
	case 'C':
		if !current.ours {
			e.tags = append(e.tags, string(m.body()[:max(0, len(m.body())-1)]))
		}
		closes = true
	case '1', '2', '3', 'I', 's':
		closes = true
	case 'G':
		e.done = true
		e.copying = true
	}
	if !current.ours {
		e.reply = append(e.reply, m...)
	}
	if closes && !current.simple && len(e.awaited) > 0 {
		e.awaited = e.awaited[1:]
	}
	if len(e.reply) > maxStatement {
		return errTooLarge
	}
	return err
}
