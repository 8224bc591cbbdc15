package needs

import (
	"os"
	"testing"
)

// Postgres returns the URL of a PostgreSQL server, such as .ci/postgres starts. Without one the test
// is skipped, except in CI, where it fails.
func Postgres(t testing.TB) string {
	t.Helper()
	const variable = "FENCESIM_POSTGRES"
	url := os.Getenv(variable)
	if url == "" && os.Getenv("CI") != "" {
		t.Fatalf("%s names no PostgreSQL server, and CI skips nothing", variable)
	}
	if url == "" {
		t.Skipf("%s names no PostgreSQL server", variable)
	}
	return url
}
