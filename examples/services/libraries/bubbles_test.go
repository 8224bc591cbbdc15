package libraries

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/fencesim/fencesim/harness/fencetest"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// Each instance of a Go service has a bubble of its own. Where these tests fail, Go ends the process.

// checkBriefly checks the fixed service on go-redis, within another gate and with more in its URL.
func checkBriefly(t testing.TB, query string, wrap func(onGoRedis) gate.Gate) {
	fencetest.CheckStores(t, onlyRedis, func(urls fencetest.URLs) (gate.Gate, error) {
		urls.Redis += query
		db, err := connectGoRedis(urls)
		return wrap(onGoRedis{db, true}), err
	}, fencetest.Timeout(patience), fencetest.Scenario("timed.yaml"), fencetest.Set("faults.timeouts=0"))
}

// pinging has a seal wait for the connection that a label holds, as a pipeline does not.
type pinging struct{ onGoRedis }

func (s pinging) Seal(ctx context.Context, id gate.ID) (int, error) {
	s.db.Ping(ctx)
	return s.onGoRedis.Seal(ctx, id)
}

func TestTheTimersThatGoRedisSharesBelongToNoInstance(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"one check", "another"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkBriefly(t, "?pool_size=1", func(service onGoRedis) gate.Gate { return pinging{service} })
		})
	}
}

// hurried gives each seal a minute, by a timer from a pool that all instances share.
type hurried struct {
	onGoRedis
	timers *sync.Pool
}

func (s hurried) Seal(ctx context.Context, id gate.ID) (int, error) {
	timer := s.timers.Get().(*time.Timer)
	timer.Reset(time.Minute)
	defer s.timers.Put(timer)
	defer timer.Stop()
	select {
	case <-timer.C:
		return 0, gate.ErrFailed
	default:
		return s.onGoRedis.Seal(ctx, id)
	}
}

func TestInstancesMayShareAPoolOfTimersAndTheTestsContext(t *testing.T) {
	t.Parallel()
	timers := &sync.Pool{New: func() any { return time.NewTimer(time.Minute) }}
	checkBriefly(t, "", func(service onGoRedis) gate.Gate {
		stopped := make(chan struct{})
		context.AfterFunc(t.Context(), func() { close(stopped) })
		t.Cleanup(func() { <-stopped })
		return hurried{service, timers}
	})
	timers.Get().(*time.Timer).Stop()
}

// unclosed has no Close method.
type unclosed struct {
	gate.Gate
	pool *pgxpool.Pool
}

func TestATestMayCloseWhatItsGatesDoNot(t *testing.T) {
	t.Parallel()
	checkBriefly(t, "", func(service onGoRedis) gate.Gate {
		pool, _ := pgxpool.New(context.Background(), "") // It never connects.
		t.Cleanup(pool.Close)
		stop := make(chan struct{})
		runtime.AddCleanup(pool, func(stop chan struct{}) { close(stop) }, stop)
		return unclosed{service, pool}
	})
	runtime.GC()
}

func TestAJanitorThatAllInstancesShareIsNoPass(t *testing.T) {
	t.Parallel()
	janitor := sync.OnceFunc(func() {
		ctx := t.Context()
		go func() { <-ctx.Done() }()
	})
	needs.Failure(t, "a goroutine outlasts the gate", func(t testing.TB) {
		checkBriefly(t, "", func(service onGoRedis) gate.Gate {
			janitor()
			return service
		})
	})
}
