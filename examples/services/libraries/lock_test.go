package libraries

import (
	"context"
	"crypto/rand"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fencesim/fencesim/harness/fencetest"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// locking guards the racy service on go-redis with a lock in Redis, on which a call spins.
type locking struct {
	onGoRedis
	// tries is how often a call asks for the lock before it goes on without it.
	tries int
	// lasts is the lock's time to live, if it has one.
	lasts time.Duration
	// limit is how long a label may take once it has the lock.
	limit time.Duration
}

var unlockScript = redis.NewScript(`return redis.call("GET", KEYS[1]) == ARGV[1] and redis.call("DEL", KEYS[1])`)

func (s locking) lock(ctx context.Context) (unlock func()) {
	token := rand.Text()
	for range s.tries {
		if taken, err := s.db.SetNX(ctx, "lock", token, s.lasts).Result(); taken || err != nil {
			break
		}
	}
	return func() { unlockScript.Run(ctx, s.db, []string{"lock"}, token) }
}

func (s locking) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	defer s.lock(ctx)()
	if s.limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.limit)
		defer cancel()
	}
	return s.onGoRedis.Label(ctx, id, hash, label)
}

func (s locking) Seal(ctx context.Context, id gate.ID) (int, error) {
	defer s.lock(ctx)()
	return s.onGoRedis.Seal(ctx, id)
}

func TestACallThatSpinsOnALock(t *testing.T) {
	for name, c := range map[string]struct {
		service         locking
		faults, failure string
	}{
		"is blocked":                   {locking{tries: math.MaxInt}, "", ""},
		"is seen to give up":           {locking{tries: 10}, "", "sealed-auth-count-unchanged"},
		"loses it in a stall":          {locking{tries: math.MaxInt, lasts: time.Minute}, "", `(?s)sealed-auth-count-unchanged.*wait\(1m\) +lock expires`},
		"frees it before its write":    {locking{tries: math.MaxInt, limit: time.Minute}, "", `(?s)sealed-auth-count-unchanged.*wait\(1m\).*times out.*sealed.*SADD`},
		"waits for ever after a crash": {locking{tries: math.MaxInt}, "faults.restarts.log=1", "a deadlock"},
		"is shut out by its own retry": {locking{tries: math.MaxInt}, "faults.timeouts=1 bounds.overlap=1", `(?s)gives up on SET lock.*⇒ OK.*a deadlock`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check := func(t testing.TB) {
				fencetest.CheckStores(t, onlyRedis, func(urls fencetest.URLs) (service locking, err error) {
					service = c.service
					service.db, err = connectGoRedis(urls)
					return service, err
				}, fencetest.Timeout(patience), fencetest.Scenario("sound"), fencetest.Set(
					"design.advice=late-yes", "bounds.generations=1", "bounds.retries=0", "bounds.answers=[yes]", "bounds.overlap=2",
					"faults.duplicates=0", "faults.drops=0", "faults.strays=0", "faults.restarts=0", "faults.timeouts=0"), fencetest.Set(strings.Fields(c.faults)...))
			}
			if c.failure == "" {
				check(t)
			} else {
				needs.Failure(t, c.failure, check)
			}
		})
	}
}
