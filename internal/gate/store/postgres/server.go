// Package postgres is the store of a gate on PostgreSQL: a proxy for its wire protocol, and the
// throwaway databases behind it.
//
// It looks for words in SQL only to redirect the clock. Whether a statement touches shared data, ends
// a transaction, holds a lock or waits for one is always the server's answer.
package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/fencesim/fencesim/internal/gate/store"
	"github.com/fencesim/fencesim/internal/gate/store/server"
)

// cleanUpLimit bounds the dropping of a database, which must also work after an interrupt.
const cleanUpLimit = 30 * time.Second

// A Server makes databases named fencesim_… on a running PostgreSQL, and writes to no other.
type Server struct {
	// Ignore has columns, as table.column, to leave out of the state.
	Ignore []string

	config *pgconn.Config
	// throwaway is nil if the server is the user's.
	throwaway *server.Server
	// user is what a gate calls itself. It is random, so that no other program on this machine gets
	// the real user's rights by connecting to the proxy.
	user string
	// pausable says that the server's processes can be paused from here.
	pausable bool
	probe    probe
	// gap is one that a statement has shown which need be no step, such as a LISTEN before the first call.
	gap atomic.Pointer[string]
	// setUp has all the SQL that the set-up has sent.
	setUp strings.Builder

	// mu guards the rest, and keeps two copies of the origin from being made at once.
	mu      sync.Mutex
	origin  string
	created map[string]bool
	closed  bool
}

// Connect prepares to use the server at a URL, whose role must be able to create databases.
func Connect(url string) (*Server, error) {
	if strings.TrimSpace(url) == "" {
		return nil, errors.New("no URL of a PostgreSQL server was given")
	}
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		// The library's message repeats the URL, and cannot find the password in a malformed one.
		return nil, errors.New("the URL of the PostgreSQL server is malformed; expected postgres://user:password@host:port/database")
	}
	s := &Server{config: config, user: randomName(), created: map[string]bool{}}
	s.probe.server = s
	return s, nil
}

// Own is Connect for a throwaway server, which is stopped by Close.
func Own(throwaway *server.Server) (*Server, error) {
	s, err := Connect(throwaway.URL)
	if err != nil {
		throwaway.Close()
		return nil, err
	}
	s.throwaway = throwaway
	return s, nil
}

func (s *Server) miss(gap string) { s.gap.Store(&gap) }

func randomName() string { return "fencesim_" + strings.ToLower(rand.Text()[:16]) }

// Kind implements store.Server.
func (*Server) Kind() string { return "postgres" }

// Shared implements store.Server.
func (*Server) Shared() bool { return false }

// Origin implements store.Server.
func (s *Server) Origin(ctx context.Context) (store.Database, error) {
	name, err := s.create(ctx, "template0")
	if err != nil {
		return nil, err
	}
	s.origin = name
	d, err := s.open(ctx, name)
	if err != nil {
		return nil, err
	}
	s.pausable = servesDatabase(d.monitor.PID(), name)
	return d, d.monitor.Exec(ctx, clockSchema).Close()
}

// Open implements store.Server.
func (s *Server) Open(ctx context.Context) (store.Database, error) {
	name, err := s.create(ctx, s.origin)
	if err != nil {
		return nil, err
	}
	return s.open(ctx, name)
}

// MaxOverlap implements store.Limited. With two calls, at most one statement can be left waiting.
func (s *Server) MaxOverlap() int {
	if s.pausable {
		return 0
	}
	return 2
}

func (s *Server) create(ctx context.Context, template string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return "", errors.New("the PostgreSQL store has been closed")
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	name := randomName()
	// An interrupt waits for this, or the database could come into being after the clean-up.
	err := s.administer("CREATE DATABASE " + name + " TEMPLATE " + template)
	if err != nil {
		return "", fmt.Errorf("cannot create a throwaway database: %w", err)
	}
	s.created[name] = true
	return name, nil
}

func (s *Server) drop(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropLocked(name)
}

func (s *Server) dropLocked(name string) {
	if s.created[name] {
		delete(s.created, name)
		// There is nobody left to tell of a failure, and the name says whose a leftover is.
		_ = s.administer("DROP DATABASE " + name + " WITH (FORCE)")
	}
}

// administer runs a statement in the database that the URL names.
func (s *Server) administer(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanUpLimit)
	defer cancel()
	conn, err := pgconn.ConnectConfig(ctx, s.config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, statement).Close()
}

// connect opens a connection to one of our databases.
func (s *Server) connect(ctx context.Context, database string, settings map[string]string) (*pgconn.PgConn, error) {
	config := s.config.Copy()
	config.Database = database
	config.RuntimeParams["synchronous_commit"] = "off"
	config.RuntimeParams["jit"] = "off"
	for name, value := range settings {
		config.RuntimeParams[name] = value
	}
	return pgconn.ConnectConfig(ctx, config)
}

// Close implements store.Server.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	if s.throwaway != nil {
		s.throwaway.Close()
		clear(s.created)
	}
	for name := range s.created {
		s.dropLocked(name)
	}
	s.mu.Unlock()
	s.probe.close()
}
