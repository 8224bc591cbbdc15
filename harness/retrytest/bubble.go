package retrytest

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fencesim/fencesim/internal/retry/partner"
)

const (
	// afterlife is how long past the trace's deadline a goroutine that the candidate left behind may still call.
	afterlife = time.Hour
	// horizon keeps clear of the end of a bubble's clock, 262 years on, where time.Sleep crashes the runtime.
	horizon = 250 * year
	year    = 365 * 24 * time.Hour
)

// A bubble runs a candidate on the frozen clock of package synctest.
type bubble struct {
	t         *testing.T
	candidate Candidate
	maxIdle   time.Duration
}

// Run implements retry.Candidate.
func (b bubble) Run(ctx context.Context, p *partner.Partner) error {
	leaveZone := enterZone(p)
	defer leaveZone()
	ctx, stopWatching := p.Watch(ctx, b.maxIdle)
	defer stopWatching()
	ended := make(chan error, 1)
	go func() {
		s := &stage{}
		defer func() {
			// synctest panics over goroutines that are still blocked at the end. They break no rule.
			if problem := recover(); problem != nil && !strings.HasPrefix(fmt.Sprint(problem), "deadlock") {
				s.crash = fmt.Errorf("%v", problem)
			}
			ended <- s.crash
		}()
		synctest.Test(b.t, func(t *testing.T) { s.host(t.Context(), p, b.candidate) })
	}()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return nil // a goroutine cannot be killed; its next call or sleep ends it
	}
}

// A stage is one run, inside its bubble.
type stage struct {
	*partner.Server
	wire  *wire
	crash error
}

func (s *stage) host(ctx context.Context, p *partner.Partner, candidate Candidate) {
	s.Server = partner.NewServer(p, partner.Frozen, p.Trace.KeyLife(),
		"give the client a Timeout, or if its own transport has one, keep that transport and give it Partner.Dial")
	s.wire = newWire(s.Server)
	defer s.wire.server.Close()
	ended := make(chan string, 1)
	go s.perform(ctx, candidate, ended)
	select {
	case failure := <-ended:
		synctest.Wait() // for the server to notice a request that was just given up
		s.Book()
		s.Return(failure)
		select {
		case <-time.After(p.Trace.KeyLife() + afterlife):
		case <-s.Over:
		}
	case <-s.Over:
	case <-time.After(horizon):
		s.End("it had not returned after 250 years on the frozen clock: it blocks, or its backoff has no cap")
	}
	p.Close() // so that nothing counts which the candidate does as its connections are cut
}

// perform runs the candidate, and sends how it failed, or "".
func (s *stage) perform(ctx context.Context, candidate Candidate, ended chan<- string) {
	failure := "it ended its goroutine, as t.Fatal does"
	defer func() {
		if problem := recover(); problem != nil {
			s.crash = fmt.Errorf("the candidate panicked: %v\n%s", problem, debug.Stack())
		}
		ended <- failure
	}()
	if err := candidate.perform(ctx, s); err != nil {
		failure = err.Error()
	} else {
		failure = ""
	}
}

// sleep differs from time.Sleep in that the partner also sees a wait below zero, or one of centuries.
func (s *stage) sleep(d time.Duration) {
	s.Book()
	if !s.Sleep(d) {
		runtime.Goexit()
	}
	d = min(max(d, 0), year/12) // a month for each attempt of the largest budget is within the horizon
	s.Skip(d)
	time.Sleep(d)
}
