package retrytest

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fencesim/fencesim/model/retry"
)

const (
	// afterlife is the frozen time for which calls still count once the candidate has returned,
	// because it may have left a goroutine to go on retrying.
	afterlife = 10 * time.Minute
	// horizon keeps clear of the end of a bubble's clock, 262 years on, where time.Sleep crashes the runtime.
	horizon = 250 * year
	year    = 365 * 24 * time.Hour
)

// A bubble runs a candidate on the frozen clock of package synctest.
type bubble struct {
	t         *testing.T
	candidate Candidate
}

func (b bubble) Run(ctx context.Context, partner *retry.Partner) error {
	ended := make(chan error, 1)
	go func() {
		s := &stage{partner: partner}
		defer func() {
			// synctest panics over goroutines that are still blocked at the end. They break no rule.
			if problem := recover(); problem != nil && !strings.HasPrefix(fmt.Sprint(problem), "deadlock") {
				s.crash = fmt.Errorf("%v", problem)
			}
			ended <- s.crash
		}()
		synctest.Test(b.t, func(t *testing.T) { s.host(t.Context(), b.candidate) })
	}()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return nil // a goroutine cannot be killed; its next call or sleep ends it
	}
}

// A stage tells the partner how the bubble's time was spent.
type stage struct {
	partner *retry.Partner
	crash   error

	mutex sync.Mutex
	mark  time.Time // time up to here is accounted for
}

func (s *stage) host(ctx context.Context, candidate Candidate) {
	s.mark = time.Now()
	done := make(chan struct{})
	go func() {
		defer close(done)
		failure := "it ended its goroutine, as t.Fatal does"
		defer func() {
			if problem := recover(); problem != nil {
				s.crash = fmt.Errorf("the candidate panicked: %v\n%s", problem, debug.Stack())
			}
			s.partner.Fail(failure)
		}()
		err := candidate.perform(ctx, s)
		if failure = ""; err != nil {
			failure = err.Error()
		}
	}()
	select {
	case <-done:
		s.account()
		time.Sleep(afterlife)
	case <-time.After(horizon):
		s.partner.Stop("it had not returned after 250 years on the frozen clock: it blocks, or its backoff has no cap")
	}
}

// account books the time since the mark as sleep.
func (s *stage) account() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if slept := time.Since(s.mark); slept > 0 {
		s.partner.Sleep(slept)
		s.mark = time.Now()
	}
}

// call makes an attempt, or ends the goroutine if the replay is over.
func (s *stage) call(request retry.Request) retry.Answer {
	s.account()
	answer, ok := s.partner.Call(request)
	if !ok {
		runtime.Goexit()
	}
	return answer
}

// sleep differs from time.Sleep in that the partner also sees a wait below zero, or one of centuries.
func (s *stage) sleep(d time.Duration) {
	s.account()
	if !s.partner.Sleep(d) {
		runtime.Goexit()
	}
	d = min(max(d, 0), year/12) // a month for each attempt of the largest budget is within the horizon
	s.skipTo(time.Now().Add(d))
	time.Sleep(d)
}

// hang waits for a request's deadline. That time is no part of the candidate's backoff.
func (s *stage) hang(ctx context.Context, attempt int) {
	start := time.Now()
	<-ctx.Done()
	s.partner.Hang(attempt, retry.Frozen, time.Since(start))
	s.skipTo(time.Now())
}

func (s *stage) skipTo(mark time.Time) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.mark = mark
}
