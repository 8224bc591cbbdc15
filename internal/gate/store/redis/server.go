// Package redis lets a gate be checked on a real Redis or Valkey.
//
// Each command, script or EXEC is one step. The gate never reaches the server itself: a session keeps
// what Redis would remember of its connection, and only commands on the keys of one database are
// passed on. Scripts run behind guard.lua, which holds them to the same rules and keeps real time
// from expiring any key.
package redis

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/fencesim/fencesim/internal/gate/store"
	"github.com/fencesim/fencesim/internal/gate/store/server"
)

// A host is a Redis server, with the databases that we have taken on it.
type host struct {
	address
	// throwaway is nil if the server is the user's. Only the database of the address is ours then.
	throwaway *server.Server
	origin    *database

	// mu guards the rest.
	mu sync.Mutex
	// seed is what the set-up left in the origin.
	seed *store.Snapshot
	// opened has each database of a throwaway server but the origin, and idle those that are not in use.
	opened, idle []*database
	closed       bool
}

// Connect uses one database of a running server. That database must be empty, and is left empty.
func Connect(ctx context.Context, url string) (store.Server, error) {
	return connect(ctx, url, nil)
}

// Start starts a throwaway server, on which each driver has a database of its own.
func Start(ctx context.Context) (store.Server, error) {
	throwaway, err := server.Redis(ctx)
	if err != nil {
		return nil, err
	}
	h, err := connect(ctx, throwaway.URL, throwaway)
	if err != nil {
		throwaway.Close()
	}
	return h, err
}

func connect(ctx context.Context, url string, throwaway *server.Server) (store.Server, error) {
	a, err := parseAddress(url)
	if err != nil {
		return nil, err
	}
	origin, err := openDatabase(ctx, a)
	if err != nil {
		return nil, err
	}
	return &host{address: a, throwaway: throwaway, origin: origin}, nil
}

func (h *host) Kind() string { return "redis" }
func (h *host) Shared() bool { return h.throwaway == nil }

func (h *host) Origin(context.Context) (store.Database, error) {
	return lease{h.origin, func() {}}, nil
}

func (h *host) Open(ctx context.Context) (store.Database, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil, errors.New("the Redis server has been closed")
	}
	if h.seed == nil {
		seed, err := h.origin.Snapshot(ctx)
		if err != nil {
			return nil, err
		}
		h.seed = &seed
	}
	l, err := h.take(ctx)
	if err != nil {
		return nil, err
	}
	return l, l.Restore(ctx, *h.seed)
}

// take returns the database that the next driver is to use.
func (h *host) take(ctx context.Context) (lease, error) {
	if h.Shared() {
		return lease{h.origin, func() {}}, nil
	}
	if len(h.idle) == 0 {
		next := h.address
		next.database = len(h.opened) + 1
		d, err := openDatabase(ctx, next)
		if err != nil {
			return lease{}, err
		}
		maps.Copy(d.scripts, h.origin.scripts)
		h.opened = append(h.opened, d)
		h.idle = append(h.idle, d)
	}
	d := h.idle[0]
	h.idle = slices.Delete(h.idle, 0, 1)
	return lease{d, sync.OnceFunc(func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.idle = append(h.idle, d)
	})}, nil
}

func (h *host) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return
	}
	h.closed = true
	for _, d := range append(h.opened, h.origin) {
		d.disconnect()
	}
	if h.Shared() {
		h.origin.wipe()
	} else {
		h.throwaway.Close()
	}
}

// A lease is a database for as long as one driver uses it.
type lease struct {
	*database
	release func()
}

func (l lease) Close() { l.release() }
