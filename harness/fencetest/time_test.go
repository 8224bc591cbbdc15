package fencetest

import (
	"context"
	"database/sql"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/model/fence/gate"
	"github.com/fencesim/fencesim/reports"
)

// The janitors in these tests leave many goroutines behind. A check on a store reads the stacks of all
// goroutines, and would be several times slower afterwards, so this file's name sorts after those tests.

// timely is a ledger under one lock, with something done before each call. The tests fill in those hooks.
type timely struct {
	mu sync.Mutex
	ledger
	at    map[string]time.Time
	notes map[string]string
	hooks
}

type hooks struct {
	start             func(*timely)
	open, label, seal func(context.Context, *timely, gate.ID)
}

func (h hooks) newGate() *timely {
	g := &timely{ledger: newLedger(), at: map[string]time.Time{}, notes: map[string]string{}, hooks: h}
	if h.start != nil {
		h.start(g)
	}
	return g
}

// enter runs a hook, and then takes the lock.
func (g *timely) enter(ctx context.Context, hook func(context.Context, *timely, gate.ID), id gate.ID) (leave func()) {
	if hook != nil {
		hook(ctx, g, id)
	}
	g.mu.Lock()
	return g.mu.Unlock
}

func (g *timely) Open(ctx context.Context, id gate.ID, hash string) error {
	defer g.enter(ctx, g.open, id)()
	return g.ledger.Open(ctx, id, hash)
}

func (g *timely) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	defer g.enter(ctx, g.label, id)()
	return g.ledger.Label(ctx, id, hash, label)
}

func (g *timely) Seal(ctx context.Context, id gate.ID) (int, error) {
	defer g.enter(ctx, g.seal, id)()
	return g.ledger.Seal(ctx, id)
}

func (g *timely) Read(ctx context.Context, id gate.ID) (gate.Record, error) {
	defer g.enter(ctx, nil, id)()
	return g.ledger.Read(ctx, id)
}

func (g *timely) forget(id gate.ID) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.jobs, id)
}

func (g *timely) stamp(name string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.at[name] = time.Now()
}

// age is 0 for what has no stamp.
func (g *timely) age(name string) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	if at, stamped := g.at[name]; stamped {
		return time.Since(at)
	}
	return 0
}

func (g *timely) sealed(id gate.ID) bool {
	record, _ := g.Read(context.Background(), id)
	return record.Status == gate.Sealed
}

func stampSeal(_ context.Context, g *timely, _ gate.ID) { g.stamp("seal") }

// openForgets has an open take no notice of a seal whose age is to its liking.
func openForgets(when func(age time.Duration) bool) hooks {
	return hooks{seal: stampSeal, open: func(_ context.Context, g *timely, id gate.ID) {
		if when(g.age("seal")) {
			g.forget(id)
		}
	}}
}

func oneOfEach(more ...string) []Option {
	return []Option{WholeCalls(), Scenario("sound"),
		Set("bounds.generations=1", "bounds.retries=0", "bounds.answers=[yes]", "faults.strays=0", "faults.restarts=0"), Set(more...)}
}

func mustFail(t *testing.T, pattern string, h hooks, more ...string) {
	t.Helper()
	needs.Failure(t, "(?s)"+pattern, func(t testing.TB) { Check(t, h.newGate, oneOfEach(more...)...) })
}

var theOnly = gate.ID{Attempt: "a1", Generation: 1}

// Each of these keeps a tombstone for an hour.
func TestEveryFormOfATombstoneExpires(t *testing.T) {
	var sealedAt time.Time
	for name, h := range map[string]hooks{
		"a field": openForgets(func(age time.Duration) bool { return age >= time.Hour }),
		"a variable outside the gate": {
			start: func(*timely) { sealedAt = time.Time{} },
			seal: func(context.Context, *timely, gate.ID) {
				if sealedAt.IsZero() {
					sealedAt = time.Now()
				}
			},
			open: func(_ context.Context, g *timely, id gate.ID) {
				if !sealedAt.IsZero() && time.Since(sealedAt) >= time.Hour {
					g.forget(id)
				}
			},
		},
		"text": {
			seal: func(_ context.Context, g *timely, _ gate.ID) {
				g.notes["until"] = strconv.FormatInt(time.Now().Unix()+3600, 36)
			},
			open: func(_ context.Context, g *timely, id gate.ID) {
				if until, err := strconv.ParseInt(g.notes["until"], 36, 64); err == nil && time.Now().Unix() >= until {
					g.forget(id)
				}
			},
		},
		"a timer": {seal: func(_ context.Context, g *timely, id gate.ID) { time.AfterFunc(time.Hour, func() { g.forget(id) }) }},
		"a sleep": {seal: func(_ context.Context, g *timely, id gate.ID) {
			go func() {
				time.Sleep(time.Hour)
				g.forget(id)
			}()
		}},
		"a janitor": {seal: stampSeal, start: func(g *timely) {
			go func() {
				for range time.Tick(time.Second) {
					if g.age("seal") >= time.Hour && g.sealed(theOnly) {
						g.forget(theOnly)
					}
				}
			}()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			mustFail(t, `violated.*wait\(1h\)`, h)
			Check(t, h.newGate, oneOfEach("bounds.max-delay=10s")...)
		})
	}
}

func TestATombstoneThatLastsForYearsExpires(t *testing.T) {
	const sevenYears = 2557 * 24 * time.Hour
	for name, h := range map[string]hooks{
		"a field": openForgets(func(age time.Duration) bool { return age >= sevenYears }),
		"a timer": {seal: func(_ context.Context, g *timely, id gate.ID) { time.AfterFunc(sevenYears, func() { g.forget(id) }) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			mustFail(t, `violated.*wait\(2557d\)`, h)
			Check(t, h.newGate, oneOfEach("bounds.max-delay=1d", "faults.duplicates=0")...)
		})
	}
}

func TestSecondsOf32BitsBringNoJump(t *testing.T) {
	t.Parallel()
	Check(t, hooks{seal: func(context.Context, *timely, gate.ID) {
		if time.Now().Unix() > math.MaxInt32 {
			panic("out of range")
		}
	}}.newGate, oneOfEach()...)
}

func TestAGateThatCountsTicksIsNoPass(t *testing.T) {
	t.Parallel()
	mustFail(t, `inconclusive.*counts the ticks of a timer`, hooks{start: func(g *timely) {
		go func() {
			sealedFor := 0
			for range time.Tick(time.Second) {
				if g.sealed(theOnly) {
					sealedFor++
				}
				if sealedFor == 3600 {
					g.forget(theOnly)
				}
			}
		}()
	}})
}

func TestTimePassesUnderAnyNumberOfDuplicates(t *testing.T) {
	t.Parallel()
	expiring := openForgets(func(age time.Duration) bool { return age >= time.Hour })
	failure := needs.Failure(t, `wait\(1h\)`, func(t testing.TB) { Check(t, expiring.newGate, oneOfEach("faults.duplicates=any")...) })
	if strings.Contains(failure, strconv.Itoa(fence.Any)) {
		t.Error("the replay has no number of duplicates that it could take")
	}
	noting := hooks{seal: stampSeal, open: func(_ context.Context, g *timely, _ gate.ID) {
		g.notes["late"] = strconv.FormatBool(g.age("seal") >= time.Hour)
	}}
	result := checkWithDuplicates(t, noting.newGate, "any", WholeCalls())
	if provided := strings.Join(result.Provided, "; "); result.Verdict != reports.Holds || !strings.Contains(provided, "jumps at most twice, by 1h") {
		t.Errorf("it is %s (%s), provided %s", result.Verdict, result.Reason, provided)
	}
}

func TestRandomHistoriesJumpToo(t *testing.T) {
	seedRapid(t, "100")
	expiring := openForgets(func(age time.Duration) bool { return age >= time.Hour })
	needs.Failure(t, `wait\(366d\)`, func(t testing.TB) { Random(t, expiring.newGate, oneOfEach()...) })
}

func TestStampsAloneBringNoJump(t *testing.T) {
	t.Parallel()
	s := inMemory(t, hooks{seal: stampSeal, open: func(_ context.Context, g *timely, _ gate.ID) {
		g.notes["opened"] = time.Now().Format(time.RFC1123)
		g.notes["invoice"] = time.Now().Format("INV-2006-")
		g.notes["partition"] = time.Now().Format("200601")
		g.notes["latency"] = g.age("seal").String()
	}}.newGate, oneOfEach())
	s.check()
	if jumps := s.supply.Jumps(s.scenarios()[0].Bounds); jumps.Spans != nil {
		t.Errorf("the search had these: %v", jumps)
	}
}

func TestThresholdsThatTheLongestJumpHides(t *testing.T) {
	during := func(from, to time.Duration) hooks {
		return openForgets(func(age time.Duration) bool { return from < age && age < to })
	}
	// inStages forgets a record once so many duplicates of its seal have each come a minute after the last.
	inStages := func(stages int) hooks {
		return hooks{seal: func(_ context.Context, g *timely, id gate.ID) {
			if g.age("seal") >= time.Minute {
				g.notes[string(rune('a'+len(g.notes)))] = "reached"
			}
			g.stamp("seal")
		}, open: func(_ context.Context, g *timely, id gate.ID) {
			if len(g.notes) >= stages {
				g.forget(id)
			}
		}}
	}
	for name, c := range map[string]struct {
		hooks
		failure string
		set     []string
	}{
		"a window":                      {during(13*time.Second, time.Minute), `seal-is-terminal.*wait\(13.001s\)`, nil},
		"a short window at a round age": {during(10*time.Minute, 10*time.Minute+time.Second), `seal-is-terminal.*wait\(10m0.001s\)`, nil},
		"a window at any whole minute":  {during(7*time.Minute, 7*time.Minute+time.Second), `seal-is-terminal.*wait\(7m0.001s\)`, nil},
		"a window by night":             {during(13*time.Hour+20*time.Minute, 13*time.Hour+50*time.Minute), `seal-is-terminal.*wait\(13h20m0.001s\)`, nil},
		"too many thresholds": {hooks{seal: stampSeal, open: func(_ context.Context, g *timely, _ gate.ID) {
			g.notes["tier"] = strconv.Itoa(min(20, int(g.age("seal")/time.Minute)))
		}}, `inconclusive.*more than 8 lengths of time`, nil},
		"two stamps that are compared later": {hooks{seal: stampSeal,
			open: func(_ context.Context, g *timely, _ gate.ID) { g.stamp("open") },
			label: func(_ context.Context, g *timely, id gate.ID) {
				if g.sealed(id) && g.at["open"].After(g.at["seal"]) {
					g.authorize(id)
				}
			}}, `sealed-auth-count-unchanged.*wait\(1ms\)`, nil},
		"a lease that runs out during a short call": {hooks{
			open: func(_ context.Context, g *timely, _ gate.ID) { g.stamp("open") },
			label: func(ctx context.Context, g *timely, id gate.ID) {
				if g.age("open") < time.Minute {
					gate.Pause(ctx)
					if g.age("open") >= time.Minute {
						g.update(id, func(j *job) { j.Auths += 2 })
					}
				}
			}}, `at-most-one-auth.*wait\(50s\).*wait\(10s\)`, []string{"bounds.max-delay=10s", "bounds.generations=2", "faults.duplicates=0"}},
		"a stamp that is only renewed when it is old": {hooks{
			seal: func(_ context.Context, g *timely, id gate.ID) {
				if !g.sealed(id) {
					g.stamp("seal")
					g.stamp("renewal")
				} else if age := g.age("renewal"); time.Minute <= age && age < time.Hour {
					g.stamp("renewal")
				}
			},
			open: func(_ context.Context, g *timely, id gate.ID) {
				if g.age("seal") > g.age("renewal") {
					g.forget(id)
				}
			}}, `seal-is-terminal.*wait\(1m\)`, nil},
		"three jumps":                  {inStages(3), `seal-is-terminal.*wait\(1m\).*wait\(1m\).*wait\(1m\)`, []string{"faults.duplicates=3"}},
		"more jumps than a check adds": {inStages(9), `inconclusive.*after 4 jumps.*bounds.jumps`, []string{"faults.duplicates=5"}},
		"jumps that the user asks for": {inStages(5), `seal-is-terminal`, []string{"faults.duplicates=5", "bounds.jumps=5"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if slices.Contains(c.set, "faults.duplicates=5") {
				needs.CI(t)
			}
			mustFail(t, c.failure, c.hooks, c.set...)
		})
	}
}

func TestACallMayWaitForTime(t *testing.T) {
	for name, wait := range map[string]func(context.Context, *timely){
		"a nap under a lock": func(_ context.Context, g *timely) {
			g.mu.Lock()
			defer g.mu.Unlock()
			time.Sleep(time.Millisecond)
		},
		"a sleep": func(context.Context, *timely) { time.Sleep(time.Minute) },
		"a timer": func(context.Context, *timely) { <-time.After(time.Minute) },
		"a timeout": func(ctx context.Context, _ *timely) {
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			<-ctx.Done()
		},
		"a poll": func(_ context.Context, g *timely) {
			for g.age("open") < time.Minute {
				time.Sleep(time.Millisecond)
			}
		},
		"a backoff": func(ctx context.Context, _ *timely) {
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			for range 10 {
				select {
				case <-ctx.Done():
				case <-time.After(50 * time.Millisecond):
				}
			}
		},
		"helpers": func(context.Context, *timely) {
			var helpers sync.WaitGroup
			helpers.Go(func() {})
			helpers.Go(runtime.Gosched)
			helpers.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := hooks{start: func(g *timely) { g.stamp("open") }, label: func(ctx context.Context, g *timely, _ gate.ID) { wait(ctx, g) }}
			Check(t, h.newGate, oneOfEach("faults.restarts.log=1")...)
			h.label = func(ctx context.Context, g *timely, id gate.ID) {
				wait(ctx, g)
				defer g.enter(ctx, nil, id)()
				g.authorize(id)
			}
			mustFail(t, `sealed-auth-count-unchanged`, h)
		})
	}
}

func TestAShortTimeoutTakesItsTime(t *testing.T) {
	t.Parallel()
	h := hooks{label: func(context.Context, *timely, gate.ID) {
		select {
		case <-make(chan struct{}):
		case <-time.After(500 * time.Millisecond):
			panic("gave up")
		}
	}}
	mustFail(t, `wait\(500ms\).*gave up`, h)
}

func TestTheStampsOfAPausedCallGrowOld(t *testing.T) {
	t.Parallel()
	mustFail(t, `at-most-one-auth.*pauses.*wait\(1m\).*resume`, hooks{label: func(ctx context.Context, g *timely, id gate.ID) {
		began := time.Now()
		gate.Pause(ctx)
		if time.Since(began) >= time.Minute {
			g.update(id, func(j *job) { j.Auths = 2 })
		}
	}})
}

// The timer has no call's context. Were it let in, it would see the work of a call half done.
func TestATimerWaitsForAGateMutex(t *testing.T) {
	t.Parallel()
	var lock gate.Mutex
	Check(t, hooks{
		open: func(_ context.Context, g *timely, id gate.ID) {
			time.AfterFunc(time.Minute, func() {
				lock.Lock(context.Background())
				defer lock.Unlock(context.Background())
				defer g.enter(context.Background(), nil, id)()
				if g.notes["label"] == "half done" {
					g.update(id, func(j *job) { j.Auths = 2 })
				}
			})
		},
		label: func(ctx context.Context, g *timely, _ gate.ID) {
			lock.Lock(ctx)
			defer lock.Unlock(ctx)
			g.notes["label"] = "half done"
			gate.Pause(ctx)
			g.notes["label"] = "done"
		},
	}.newGate, oneOfEach("faults.duplicates=0")...)
}

func TestATimerRunsOnTimeAndEndsWithARestart(t *testing.T) {
	t.Parallel()
	refund := func(g *timely, id gate.ID) {
		defer g.enter(context.Background(), nil, id)()
		g.update(id, func(j *job) { j.Compensations = 1 })
	}
	h := hooks{seal: func(_ context.Context, g *timely, id gate.ID) {
		time.AfterFunc(time.Minute, func() { time.AfterFunc(time.Minute, func() { refund(g, id) }) })
	}}
	Check(t, h.newGate, oneOfEach("faults.duplicates=0")...)
	mustFail(t, `every-seal-compensated.*restart`, h, "faults.duplicates=0", "faults.restarts.log=1")
}

type onDatabase struct {
	*timely
	db *sql.DB
}

func TestAGateWithAConnectionMustAskForTheRealClock(t *testing.T) {
	t.Parallel()
	started := time.Now()
	h := hooks{open: func(context.Context, *timely, gate.ID) {
		if time.Since(started) > time.Hour {
			t.Error("the clock is not the real one")
		}
	}}
	connected := func() onDatabase { return onDatabase{h.newGate(), new(sql.DB)} }
	needs.Failure(t, "(?s)inconclusive.*RealClock", func(t testing.TB) { Check(t, connected, oneOfEach()...) })
	Check(t, connected, append(oneOfEach(), RealClock())...)
}
