package libraries

import (
	"strings"
	"testing"

	"github.com/fencesim/fencesim/internal/needs"
)

// One instance is enough for these services, and is quicker.
var (
	onTimedPostgres = []string{"--store", "postgres", "--setup", "psql --quiet --file timed.sql", "timed.yaml", "--set", "bounds.instances=1"}
	onTimedRedis    = []string{"--store", "redis", "timed.yaml", "--set", "bounds.instances=1"}
)

// TestTimeDecides checks services whose fault needs time to pass, each beside its fix.
func TestTimeDecides(t *testing.T) {
	const (
		// An open may be late, but by no more than a tombstone of the fixed services lasts.
		lateOpen  = "design.seal=own-clock bounds.overlap=1 bounds.max-delay=10s faults.background=1"
		lateLabel = "faults.duplicates=1 bounds.overlap=1 bounds.max-delay=10s"
		purged    = `wait\(.*DELETE FROM runs.*open\(g1\)`
		stalled   = `leased_until.*wait\(30s\).*SET status = 'sealed'.*SET approvals = 1`
	)
	for name, c := range map[string]struct {
		gate            string
		store           []string
		settings, shows string
	}{
		"a tombstone with a timestamp":    {"python3 timed_postgres.py --timestamp", onTimedPostgres, lateOpen, purged},
		"a tombstone with a date":         {"python3 timed_postgres.py --date", onTimedPostgres, lateOpen, purged},
		"a tombstone with a Unix time":    {"python3 timed_postgres.py --epoch", onTimedPostgres, lateOpen, purged},
		"a tombstone with a time as text": {"python3 timed_postgres.py --text", onTimedPostgres, lateOpen, purged},
		"a lease by the server's clock":   {"python3 timed_postgres.py --lease", onTimedPostgres, "", stalled},
		"a lease by the process's clock":  {"python3 timed_postgres.py --own-lease", onTimedPostgres, "", stalled},
		"a wait that the server ends":     {"python3 server_timeouts.py --lock", onTimedPostgres, "", `lock_timeout runs out.*SET approvals = 1`},
		"a statement that it ends":        {"python3 server_timeouts.py --statement", onTimedPostgres, "", `statement_timeout runs out.*SET approvals = 1`},
		"a transaction that it ends":      {"python3 server_timeouts.py --idle", onTimedPostgres, "", `wait\(1m\) +idle_in_transaction_session_timeout runs out`},
		"a session that it ends":          {"python3 server_timeouts.py --session", onTimedPostgres, "", `wait\(2h\) +idle_session_timeout runs out`},
		"a lock that expires":             {"python3 timed_redis_py.py", onTimedRedis, "", `NX PX 30000.*expires.*HSETNX a1:1 approved`},
		"a key for each hour":             {"node timed_ioredis.mjs --hourly", onTimedRedis, lateLabel, `accept.*wait\(1s\).*accept`},
		"a sorted set of deadlines":       {"node timed_ioredis.mjs --deadlines", onTimedRedis, lateOpen, `ZADD purge.*wait\(5s\).*open\(g1\)`},
		"a cache in the process":          {"node timed_ioredis.mjs --cached", onTimedRedis, lateOpen, `wait\(5s\).*DEL a1:1`},
	} {
		check := command(".", c.gate, c.store...)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			needs.Failure(t, `(?s)Broken: .*`+c.shows, func(t testing.TB) { check(t, false, strings.Fields(c.settings)...) })
		})
		t.Run(name+", fixed", func(t *testing.T) {
			t.Parallel()
			check(t, true, strings.Fields(c.settings)...)
		})
	}
}

func TestThePlannerStartsAtAnyHour(t *testing.T) {
	t.Parallel()
	check := command(".", "python3 timed_postgres.py --nightly", onTimedPostgres...)
	needs.Failure(t, `(?s)Broken: .*before the planner starts.*DELETE FROM runs.*open\(g1\)`, func(t testing.TB) {
		check(t, false, "design.seal=own-clock", "bounds.overlap=1", "bounds.max-delay=10s", "faults.background=1")
	})
}

// A client that keeps its statements in order has no such fault.
func TestAWriteLandsAfterItsTimeout(t *testing.T) {
	for name, c := range map[string]struct {
		check check
		races bool
	}{
		"node-postgres": {command(".", "node testdata/times_out.mjs", onTimedPostgres...), true},
		"ioredis":       {command(".", "node testdata/times_out.mjs", onTimedRedis...), false},
		"an open then":  {command(".", "node testdata/times_out.mjs --race", onTimedRedis...), false},
		"a late abort":  {command(".", "node testdata/times_out.mjs --abort", onTimedRedis...), false},
		"redis-py":      {command(".", "python3 times_out.py", onTimedRedis...), true},
		"a race":        {command(".", "python3 times_out.py --race", onTimedRedis...), true},
		"a watchdog":    {command(".", "python3 times_out.py --watchdog", onTimedRedis...), true},
		"anyio":         {command(".", "python3 times_out.py --anyio", onTimedRedis...), true},
		"asyncpg":       {command(".", "python3 times_out.py", onTimedPostgres...), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.races {
				needs.Failure(t, `(?s)Broken: .*wait\((5s|500ms)\).*times out.*DEL.*sealed.*g1.auths 0 → 1`, func(t testing.TB) { c.check(t, false) })
			}
			if !c.races || name == "redis-py" { // One fix shows that a straggler alone is no fault.
				c.check(t, c.races)
			}
		})
	}
}

func TestALibrarysShortTimeoutFiresBesideAnotherTimer(t *testing.T) {
	t.Parallel()
	check := command(".", "node testdata/times_out.mjs --breaker", onTimedPostgres...)
	needs.Failure(t, `(?s)Broken: .*times out.*DELETE.*sealed.*g1.auths 0 → 1`, func(t testing.TB) { check(t, false) })
}

func TestWorkGoesOnAfterItsTimeout(t *testing.T) {
	t.Parallel()
	check := command(".", "node testdata/times_out.mjs --reads-first", "--store", "redis", "timed.yaml")
	needs.Failure(t, `(?s)Broken: .*wait\(5s\).*DEL lock.*sealed.*HSET run approvals`, func(t testing.TB) { check(t, false) })
}

// One driver prepares its statements only on a new connection, and the other waits for its socket by way of an event.
func TestAsyncSQLAlchemyTimesOut(t *testing.T) {
	for _, driver := range []string{"asyncpg", "psycopg"} {
		t.Run(driver, func(t *testing.T) {
			t.Parallel()
			check := command(".", "python3 on_async_sqlalchemy.py --"+driver, onTimedPostgres...)
			needs.Failure(t, `(?s)Broken: .*UPDATE runs SET approvals`, func(t testing.TB) { check(t, false) })
			check(t, true)
		})
	}
}

// BenchmarkTime times the whole check of services in which time decides, with the default scenarios.
func BenchmarkTime(b *testing.B) {
	const promptly = "bounds.max-delay=10s"
	onTables := []string{"--store", "postgres", "--setup", "psql --quiet --file timed.sql"}
	for _, s := range []struct {
		name     string
		check    check
		settings []string
	}{
		{"ioredis-purge", command(".", "node timed_ioredis.mjs --deadlines", onRedis...), []string{promptly}},
		{"postgres-purge", command(".", "python3 timed_postgres.py --timestamp", onTables...), []string{promptly}},
		{"redis-py-lock", command(".", "python3 timed_redis_py.py", onRedis...), nil},
		{"postgres-lease", command(".", "python3 timed_postgres.py --lease", onTables...), nil},
	} {
		b.Run(s.name+"/racy", func(b *testing.B) {
			for b.Loop() {
				needs.Failure(b, "Broken: ", func(t testing.TB) { s.check(t, false, s.settings...) })
			}
		})
		b.Run(s.name+"/fixed", func(b *testing.B) {
			for b.Loop() {
				s.check(b, true, s.settings...)
			}
		})
	}
}

// Two calls that poll on the one connection of their instance must take turns.
func TestPollersOnOneConnectionWaitForTheLockOfACrash(t *testing.T) {
	t.Parallel()
	check := command(".", "node testdata/on_redlock.mjs", onTimedRedis...)
	check(t, false, "bounds.max-delay=10s", "faults.restarts.log=1", "bounds.retries=1")
}

// How far each has come through its round is part of the state, even before it is known to spin.
func TestThreeCallsPollOnSharedConnections(t *testing.T) {
	t.Parallel()
	check := command(".", "node testdata/polls_twice.mjs", "--store", "redis", "timed.yaml")
	check(t, false, "bounds.retries=1", "bounds.overlap=3")
}

func TestRedlockHoldsOnlyIfNoCallOutlastsIt(t *testing.T) {
	t.Parallel()
	check := command(".", "node testdata/on_redlock.mjs", "--store", "redis", "timed.yaml")
	needs.Failure(t, `(?s)Broken: .*lock:a1:1 expires`, func(t testing.TB) { check(t, false) })
	check(t, false, "bounds.max-delay=10s")
}
