package libraries

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/harness/fencetest"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence/gate"
)

func TestAClientGivesUp(t *testing.T) {
	const (
		lateWrite = `time out label.* once.*DEL.*sealed.*g1.auths 0 → 1`
		fallback  = `time out label.*HSETNX.*g1.auths 0 → 1`
	)
	for name, c := range map[string]struct {
		gate  string
		store []string
		shows string
	}{
		"redis-py tries again":    {"python3 socket_timeouts.py --counts", onTimedRedis, `time out label.*g1.auths 1 → 2`},
		"redis-py runs out":       {"python3 socket_timeouts.py --falls-back", onTimedRedis, fallback},
		"redis-py loses a write":  {"python3 socket_timeouts.py --swallows", onTimedRedis, `time out seal\(g1\) with no effect.*g1.auths 0 → 1`},
		"redis-py on asyncio":     {"python3 times_out.py --by-client", onTimedRedis, lateWrite},
		"ioredis":                 {"node testdata/command_timeout.mjs", onTimedRedis, fallback},
		"a pool of node-postgres": {"node testdata/times_out.mjs --by-client", onTimedPostgres, lateWrite},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check := command(".", c.gate, c.store...)
			needs.Failure(t, `(?s)Broken: .*`+c.shows, func(t testing.TB) { check(t, false) })
		})
	}
}

func TestWhereAClientsTimeoutIsTried(t *testing.T) {
	python := command(".", "python3 socket_timeouts.py --counts", onTimedRedis...)
	node := command(".", "node testdata/command_timeout.mjs", onTimedRedis...)
	onSocket := command(".", "node testdata/command_timeout.mjs --socket", onTimedRedis...)
	whole := command(".", "python3 socket_timeouts.py --counts", "--store", "redis", "timed.yaml", "--whole-calls")
	for name, c := range map[string]struct {
		check    check
		fixed    bool
		settings []string
		failure  string
	}{
		"a retry that meets its first try": {python, true, nil, ""},
		"a connection that stays open":     {node, true, nil, ""},
		"with no budget":                   {python, false, []string{"faults.timeouts=0"}, ""},
		"beyond the longest delay":         {python, false, []string{"bounds.max-delay=400ms"}, ""},
		"at the longest delay":             {python, false, []string{"bounds.max-delay=500ms"}, "at-most-one-auth"},
		"while no call can start":          {python, false, []string{"bounds.overlap=1"}, "at-most-one-auth"},
		"within a whole call":              {whole, false, nil, `(?s)inconclusive.*cannot run out within a whole call`},
		"on a socket that all calls share": {onSocket, false, nil, `(?s)inconclusive.*socketTimeout`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check := func(t testing.TB) { c.check(t, c.fixed, c.settings...) }
			if c.failure == "" {
				check(t)
			} else {
				needs.Failure(t, c.failure, check)
			}
		})
	}
}

func TestRandomHistoriesHaveTimeouts(t *testing.T) {
	t.Parallel()
	fencesim, err := program()
	if err != nil {
		t.Fatal(err)
	}
	simulate := exec.Command(fencesim, "simulate", "timed.yaml", "--runs", "300", "--store", "redis", "--gate-timeout", patience.String(),
		"--gate", "python3 -B socket_timeouts.py --swallows")
	out, _ := simulate.CombinedOutput()
	if simulate.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), "time out seal(g1) with no effect") {
		t.Fatalf("%v\n%s", simulate.ProcessState, out)
	}
}

// hopeful authorizes a run whose state it could not read in time.
type hopeful struct{ onGoRedis }

func (s hopeful) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	run, approvals := keysOf(id)
	if err := s.db.Exists(ctx, run).Err(); os.IsTimeout(err) {
		return gate.Accept, s.db.SAdd(ctx, approvals, "unchecked").Err()
	}
	return s.onGoRedis.Label(ctx, id, hash, label)
}

// go-redis has a timeout unless it is told otherwise, and tries three more times before it returns that error.
func TestGoRedisReturnsItsTimeout(t *testing.T) {
	t.Parallel()
	check := func(t testing.TB, query string) {
		fencetest.CheckStores(t, onlyRedis, func(urls fencetest.URLs) (hopeful, error) {
			urls.Redis += query
			db, err := connectGoRedis(urls)
			return hopeful{onGoRedis{db, true}}, err
		}, fencetest.Timeout(patience), fencetest.Scenario("timed.yaml"), fencetest.Set("bounds.overlap=1"))
	}
	needs.Failure(t, `(?s)Broken: .*gives up on EXISTS.*unchecked`, func(t testing.TB) { check(t, "") })
	check(t, "?read_timeout=-1")
}
