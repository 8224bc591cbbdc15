package needs

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/fencesim/fencesim/internal/gate/store/server"
)

// sharedPostgres serves a whole test binary, since a server takes a second to start. It goes when
// the process ends.
var sharedPostgres = sync.OnceValues(func() (*server.Server, error) { return server.Postgres(context.Background()) })

// Postgres returns the URL of a throwaway PostgreSQL server, which other tests of the package share.
// If none is installed the test is skipped, except in CI, where it fails.
func Postgres(t testing.TB) string {
	t.Helper()
	s, err := sharedPostgres()
	requireStarted(t, err)
	return s.URL
}

// Redis returns the URL of a throwaway Redis server that is the test's own. If none is installed the
// test is skipped, except in CI, where it fails.
func Redis(t testing.TB) string {
	t.Helper()
	s, err := server.Redis(t.Context())
	requireStarted(t, err)
	t.Cleanup(s.Close)
	return s.URL
}

func requireStarted(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, server.ErrNotInstalled) {
		lacks(t, err.Error())
	}
	if err != nil {
		t.Fatal(err)
	}
}
