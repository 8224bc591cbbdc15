// Package libraries checks a racy service and its fix on each client library that fencesim supports,
// against real servers. The service on pgx is checked in ../go.
//
// The tests need `npm ci` in the folder above, and a python3 with the libraries that .ci/run lists.
package libraries

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fencesim/fencesim/harness/fencetest"
	"github.com/fencesim/fencesim/internal/needs"
)

// patience is far above the default, so that a busy machine fails no test.
const patience = time.Minute

// program builds fencesim into Go's cache, and returns its path there.
var program = sync.OnceValues(func() (string, error) {
	path, err := exec.Command("go", "tool", "-n", "fencesim").Output()
	return strings.TrimSpace(string(path)), err
})

// A check fails its test unless the service holds, with or without its fix. Settings are as for --set.
type check func(t testing.TB, fixed bool, settings ...string)

// oneScenario, among the settings of a check, names the scenario that it meets in place of the default ones.
const oneScenario = "testdata/one-generation.yaml"

// options are for a check in Go.
func options(settings []string) []fencetest.Option {
	all := []fencetest.Option{fencetest.Timeout(patience)}
	for _, setting := range settings {
		if setting == oneScenario {
			all = append(all, fencetest.Scenario(setting))
		} else {
			all = append(all, fencetest.Set(setting))
		}
	}
	return all
}

// command is the check of a gate that runs as a process, in a folder.
func command(folder, gate string, flags ...string) check {
	return func(t testing.TB, fixed bool, settings ...string) {
		line := gate
		if fixed {
			line += " --fixed"
		}
		fencesim, err := program()
		if err != nil {
			t.Fatalf("cannot build fencesim: %v", err)
		}
		cmd := exec.Command(fencesim, append([]string{"check", "--gate", line, "--gate-timeout", patience.String()}, flags...)...)
		for _, setting := range settings {
			if setting == oneScenario {
				path, _ := filepath.Abs(setting) // If that fails, so does the check.
				cmd.Args = append(cmd.Args, path)
			} else {
				cmd.Args = append(cmd.Args, "--set", setting)
			}
		}
		cmd.Dir = folder
		cmd.Env = append(os.Environ(), "PYTHONDONTWRITEBYTECODE=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
}

var (
	onRedis    = []string{"--store", "redis"}
	onPostgres = []string{"--store", "postgres", "--setup", "psql --quiet --file schema.sql"}
	// briefly is for a second service on a library, whose retries would take minutes to search in full.
	briefly = append([]string{"--set", "bounds.answers=[yes]", "--set", "bounds.retries=0", "--set", "bounds.generations=1"}, onRedis...)
)

// services has, with each check, the write that its counterexample must show.
var services = []struct {
	library, lateWrite string
	check              check
}{
	{"SQLAlchemy", "INSERT INTO approvals", command("../python", "python3 gate.py", "--store", "postgres", "--setup", "python3 jobs.py")},
	{"psycopg", "INSERT INTO approvals", command(".", "python3 on_psycopg.py", onPostgres...)},
	{"asyncpg", "INSERT INTO approvals", command(".", "python3 on_asyncpg.py", onPostgres...)},
	{"node-postgres", "INSERT INTO approvals", command(".", "node on_node_postgres.mjs", onPostgres...)},
	{"GORM", `INSERT INTO "approvals"`, checkGORM},
	{"redis-py", "MULTI; SET run:", command(".", "python3 on_redis_py.py", onRedis...)},
	{"ioredis", "HSETNX run:a1:1 approvedAt <time>", command("../node", "node gate.mjs", onRedis...)},
	{"ioredis-watch", "MULTI; SET run:", command(".", "node on_ioredis_watch.mjs", briefly...)},
	{"go-redis", "MULTI; SADD run:", checkGoRedis},
}

func TestEachRaceIsFound(t *testing.T) {
	for _, s := range services {
		t.Run(s.library, func(t *testing.T) {
			t.Parallel()
			needs.Failure(t, `(?s)Broken: .*`+regexp.QuoteMeta(s.lateWrite), func(t testing.TB) { s.check(t, false) })
		})
	}
}

// TestEachFixHolds takes one scenario with races, locks, a retry and a restart, as the others ask nothing
// new of a library. BenchmarkFix checks with the defaults, and so do ../go and .ci/install.
func TestEachFixHolds(t *testing.T) {
	for _, s := range services {
		t.Run(s.library, func(t *testing.T) {
			t.Parallel()
			s.check(t, true, oneScenario)
		})
	}
}

func TestAPoolThatALibraryHidesOutlastsAReset(t *testing.T) {
	t.Parallel()
	check := command(".", "node testdata/on_pg_boss.mjs", "--store", "postgres", "--setup", "node testdata/on_pg_boss.mjs setup", "timed.yaml")
	check(t, false, "contract.accept=closes", "contract.seal=may-decline")
}

// BenchmarkFix times the whole check of each sound service, with the default scenarios.
func BenchmarkFix(b *testing.B) { benchmark(b, func(b *testing.B, c check) { c(b, true) }) }

// BenchmarkRace times how long each racy service takes to be caught.
func BenchmarkRace(b *testing.B) {
	benchmark(b, func(b *testing.B, c check) { needs.Failure(b, "Broken: ", func(t testing.TB) { c(t, false) }) })
}

// BenchmarkSeeds times the check of a sound service whose set-up also leaves data that it never touches.
func BenchmarkSeeds(b *testing.B) {
	const (
		rows = `psql -q -f schema.sql -c "CREATE TABLE seeds AS SELECT md5(n::text) FROM generate_series(1, %d) n"`
		keys = `redis-cli -u "$REDIS_URL" eval "for n = 1, %d do redis.call('SET', 'seed:' .. n, n) end" 0`
	)
	for _, n := range []int{10, 100, 1000} {
		for _, c := range []struct{ store, folder, gate, setup string }{
			{"postgres", ".", "node on_node_postgres.mjs", fmt.Sprintf(rows, 100*n)},
			{"redis", "../node", "node gate.mjs", fmt.Sprintf(keys, n)},
		} {
			check := command(c.folder, c.gate, "--store", c.store, "--setup", c.setup, "../libraries/timed.yaml")
			b.Run(fmt.Sprint(c.store, "/", n), func(b *testing.B) {
				for b.Loop() {
					check(b, true)
				}
			})
		}
	}
}

func benchmark(b *testing.B, run func(*testing.B, check)) {
	for _, s := range services {
		b.Run(s.library, func(b *testing.B) {
			for b.Loop() {
				run(b, s.check)
			}
		})
	}
}

func TestABlockedEventLoopIsNoViolation(t *testing.T) {
	t.Parallel()
	check := command(".", "python3 testdata/blocks.py", "--store", "redis", "timed.yaml", "--gate-timeout", "3s")
	needs.Failure(t, `(?s)inconclusive.*blocks its event loop.*SET run open`, func(t testing.TB) { check(t, false) })
}
