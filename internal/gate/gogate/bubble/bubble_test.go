package bubble

import (
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/needs"
)

func inBubble(t *testing.T, drive func(*Bubble)) {
	t.Helper()
	if !Run(t, drive) {
		t.Fatal("runtime.go does not fit this version of Go")
	}
}

func TestATimerThatIsPassedOverWaitsToBeFired(t *testing.T) {
	inBubble(t, func(b *Bubble) {
		var ticks atomic.Int32
		go func() {
			for range time.Tick(time.Second) {
				ticks.Add(1)
			}
		}()
		time.AfterFunc(time.Minute, func() { t.Error("a timer ran by itself") })
		time.AfterFunc(time.Hour, func() {}).Stop()
		<-b.Stalls()
		timers := b.Timers()
		slices.SortFunc(timers, func(a, b Timer) int { return time.Unix(0, a.Deadline()).Compare(time.Unix(0, b.Deadline())) })
		if len(timers) != 2 || timers[0].RunsFunction() || timers[1].Deadline() != Epoch.Add(time.Minute).UnixNano() {
			t.Errorf("the timers are %v", timers)
			return
		}

		later := Epoch.AddDate(1, 0, 0)
		b.MoveTo(later.UnixNano())
		<-b.Stalls()
		b.Fire(timers[0])
		<-b.Stalls()
		if !time.Now().Equal(later) || ticks.Load() != 1 || timers[0].Deadline() != later.Add(time.Second).UnixNano() {
			t.Errorf("%d ticks by %v", ticks.Load(), time.Now())
		}
		b.Rewind()
		<-b.Stalls()
		if !time.Now().Equal(Epoch) || b.Timers() != nil {
			t.Errorf("a rewind leaves %v at %v", b.Timers(), time.Now())
		}
	})
}

func TestNapsTakeNoTime(t *testing.T) {
	inBubble(t, func(b *Bubble) {
		b.SkipNaps(b.Enrol())
		time.Sleep(Nap)
		if !time.Now().Equal(Epoch) || b.Polls() {
			t.Errorf("it is %v", time.Now())
		}
	})
}

func rest(b *Standing) {
	for b.Busy() > 0 {
		runtime.Gosched()
	}
}

func TestAStandingBubbleFiresEachKindOfTimer(t *testing.T) {
	b := Stand()
	if b == nil {
		t.Fatal("waiters.go does not fit this version of Go")
	}
	defer b.Close()
	var woken [3]time.Time
	b.Set(Epoch)
	b.Do(func() {
		time.AfterFunc(time.Second, func() { woken[0] = time.Now() })
		go func() { woken[1] = <-time.Tick(time.Minute) }()
		go func() {
			time.Sleep(time.Hour)
			woken[2] = time.Now()
		}()
	})
	rest(b)
	later := Epoch.AddDate(1, 0, 0)
	b.Set(later)
	for _, timer := range b.Timers() {
		if !strings.Contains(timer.Origin().Name(), t.Name()) {
			t.Errorf("a timer comes from %s", timer.Origin().Name())
		}
		b.Fire(timer)
		rest(b)
	}
	if slices.ContainsFunc(woken[:], func(at time.Time) bool { return !at.Equal(later) }) || b.Timers() != nil {
		t.Errorf("they were woken at %v, and %v are left", woken, b.Timers())
	}
}

// With more threads than cores, some are put off just as their goroutine goes to sleep.
func TestASleeperCanBeWokenAsSoonAsItRests(t *testing.T) {
	needs.CI(t)
	const threads, naps = 12, 20_000
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
	var drivers sync.WaitGroup
	for range threads / 3 {
		drivers.Go(func() {
			b := Stand()
			defer b.Close()
			b.Do(func() {
				go func() {
					for range naps {
						time.Sleep(time.Second)
					}
				}()
			})
			for range naps {
				rest(b)
				b.Fire(b.Timers()[0])
			}
		})
	}
	drivers.Wait()
}
