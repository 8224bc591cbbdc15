package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/fencesim/fencesim/internal/gate/store"
)

// A session is one connection of a gate.
type session struct {
	*database
	backend    *backend
	greeted    bool
	statements map[string]*preparedStatement
	portals    map[string]*portal

	// onlooker says that the session serves reads, which must not take part in anyone's serialization.
	onlooker bool
	// wrapped says that the open transaction is ours. The gate believes that there is none.
	wrapped bool
	// skipping says that an error has come, after which the protocol drops all up to the next Sync.
	skipping bool
	// copy is the statement whose data the server is waiting for.
	copy *statement

	holds holds
	// running is the statement that has been sent, and whose result the gate does not have yet.
	running *statement
	// blockers are the processes whose locks it was last seen to need.
	blockers []uint32
	patience
}

type preparedStatement struct {
	sql       string
	types     []uint32
	fields    []pgproto3.FieldDescription
	described bool
}

// A portal is a statement with its arguments.
type portal struct {
	*preparedStatement
	bind *pgproto3.Bind
}

// LookOn implements store.Onlooker.
func (s *session) LookOn() { s.onlooker = true }

func (s *session) Holds() store.Holding {
	h := store.Holding{Text: s.holds.advisory, Unseen: s.holds.inTransaction(), Wide: s.holds.tables || s.holds.serializable || s.holds.advisory != ""}
	switch {
	case s.holds.serializable:
		h.Follows = store.FollowsAll
	case s.holds.snapshot:
		h.Follows = store.FollowsWrites
	}
	if s.backend != nil && s.backend.status == aborted {
		h.Text += " aborted"
	}
	if s.ended != nil {
		h.Text += " ended " + s.ended.Code
	}
	if deadlines := s.deadlines(); deadlines != nil {
		h.Timeout = nearest(deadlines).left
		for _, d := range deadlines {
			h.Text += fmt.Sprint(" ", d.setting, " in ", d.left)
		}
	}
	if lag := s.lag(); lag > 0 {
		h.Text += fmt.Sprint(" begun ", lag, " ago")
	}
	if place := slices.Index(s.waiters, s); place >= 0 {
		// The statement has taken its snapshot, and will meet the rows as others leave them.
		h.Text += fmt.Sprint(" waiter ", place)
		h.Follows = max(h.Follows, store.FollowsWrites)
		h.Unseen = true
	} else if s.running != nil {
		h.Text += " answered " + s.running.outcome()
		h.Unseen = true
	}
	return h
}

func (s *session) Close(ctx context.Context) error {
	if s.backend == nil {
		return nil
	}
	err := s.withWaitersInTurn(ctx, func() error {
		if err := s.giveUp(ctx); err != nil {
			return err
		}
		return s.backend.run(ctx, "DISCARD ALL")
	})
	if err == nil {
		s.spare = append(s.spare, s.backend)
	}
	s.backend = nil
	s.limits = nil
	s.sessions = slices.DeleteFunc(s.sessions, func(other *session) bool { return other == s })
	return err
}

func (s *session) Wipe(ctx context.Context) error {
	return s.withWaitersInTurn(ctx, func() error {
		if err := s.giveUp(ctx); err != nil {
			return err
		}
		s.holds = holds{}
		return s.backend.run(ctx, "SELECT pg_advisory_unlock_all()")
	})
}

// giveUp ends the running statement, if any, and rolls back.
func (s *session) giveUp(ctx context.Context) error {
	if s.waits() {
		if err := s.interrupt(ctx); err != nil {
			return err
		}
	}
	if s.copy != nil {
		e := s.copy.endCopy(encode(nil, &pgproto3.CopyFail{}))
		if err := errors.Join(s.backend.send(ctx, e.request), s.backend.finish(ctx, e)); err != nil {
			return err
		}
	}
	s.running = nil
	s.wrapped = false
	s.ended = nil
	s.holds = holds{advisory: s.holds.advisory}
	if s.backend.status == idle {
		return nil
	}
	if err := s.backend.run(ctx, "ROLLBACK"); err != nil || !s.backend.hasTimeouts {
		return err
	}
	return s.defuse(ctx)
}

// A greeting is a message that comes before any statement. With no settings it asks for encryption.
type greeting struct {
	session  *session
	settings map[string]string
	// newer says that the gate would like a later minor version of the protocol.
	newer   bool
	cancels bool
}

func (*greeting) Private(context.Context) (bool, error)  { return true, nil }
func (*greeting) Waits() bool                            { return false }
func (*greeting) Refuse(context.Context) ([]byte, error) { return nil, nil }
func (*greeting) String() string                         { return "connect" }

func (g *greeting) Run(ctx context.Context) (store.Result, error) {
	s := g.session
	switch {
	case g.cancels:
		// Drivers send this when a call is given up. Its statement then ends with its connection.
		return store.Result{Hangup: true}, nil
	case g.settings == nil:
		return store.Result{Reply: []byte{'N'}}, nil
	case g.settings["user"] != s.server.user || g.settings["database"] != s.name:
		return rejection("28000", "fencesim serves only the user and the database in DATABASE_URL, which are also in PGUSER and PGDATABASE"), nil
	case g.settings["replication"] != "":
		return rejection("0A000", "fencesim does not support replication"), nil
	}
	negotiation := &pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30}
	settings := map[string]string{}
	for name, value := range g.settings {
		if strings.HasPrefix(name, "_pq_.") {
			negotiation.UnrecognizedOptions = append(negotiation.UnrecognizedOptions, name)
		} else if name != "user" && name != "database" {
			settings[strings.ToLower(name)] = value
		}
	}
	b, err := s.takeBackend(ctx, settings)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return rejection(refusal.Code, refusal.Message), nil
	} else if err != nil {
		return store.Result{}, err
	}
	s.backend = b
	s.sessions = append(s.sessions, s)
	if !s.settingUp() {
		if err := s.defuse(ctx); err != nil {
			return store.Result{}, err
		}
	}

	var reply []byte
	if g.newer || negotiation.UnrecognizedOptions != nil {
		reply = encode(reply, negotiation)
	}
	reply = encode(reply, &pgproto3.AuthenticationOk{})
	for _, name := range slices.Sorted(maps.Keys(b.parameters)) {
		reply = encode(reply, &pgproto3.ParameterStatus{Name: name, Value: b.parameters[name]})
	}
	reply = encode(reply, &pgproto3.BackendKeyData{ProcessID: b.pid, SecretKey: make([]byte, 4)}, &pgproto3.ReadyForQuery{TxStatus: idle})
	return store.Result{Reply: reply}, nil
}

func rejection(code, text string) store.Result {
	failure := &pgproto3.ErrorResponse{Severity: "FATAL", SeverityUnlocalized: "FATAL", Code: code, Message: text}
	return store.Result{Reply: encode(nil, failure), Hangup: true}
}

func failure(code, text string) *pgproto3.ErrorResponse {
	return &pgproto3.ErrorResponse{Severity: "ERROR", SeverityUnlocalized: "ERROR", Code: code, Message: text}
}
