package retrytest

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"runtime"
	"time"

	"github.com/fencesim/fencesim/internal/retry/incident"
	"github.com/fencesim/fencesim/internal/retry/partner"
)

// A Candidate is a [Func] or a [Client]. It returns the error, if any, that its caller would see.
type Candidate interface {
	perform(ctx context.Context, s *stage) error
}

// A Func is a retry loop that is handed its key, the partner, a way to sleep and its budget of attempts.
type Func func(key string, call func(key string) Response, sleep func(time.Duration), budget int) error

// A Response is what a [Func] gets from a call.
type Response struct {
	Status int    // 599 if there was none
	Error  string // "timeout" or "reset" if there was no status
	Header http.Header
	Body   string
}

func (f Func) perform(_ context.Context, s *stage) error {
	call := func(key string) Response {
		answer, ok := s.Attempt(partner.Request{Key: key})
		if !ok {
			runtime.Goexit()
		}
		return Response{cmp.Or(answer.Status, incident.NoStatus), answer.Error, answer.Header(), answer.Text()}
	}
	return f(s.Trace.Key, call, s.sleep, s.Trace.Budget)
}

// A Client performs the operation once with an unmodified HTTP client, built on the partner's Transport.
type Client func(ctx context.Context, partner Partner) error

// A Partner is what a [Client] needs to make its request.
type Partner struct {
	// Transport is a real *http.Transport on a network in memory, where every address is the partner.
	// It has no timeouts of its own.
	Transport http.RoundTripper
	// Dial connects to the partner. To have your own transport judged, with its timeouts and its reuse
	// of connections, make this its DialContext and DialTLSContext.
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
	URL    string
	Key    string // for the Idempotency-Key header
	Budget int
}

func (c Client) perform(ctx context.Context, s *stage) error {
	transport := &http.Transport{DialContext: s.wire.dial, DialTLSContext: s.wire.dial}
	return c(ctx, Partner{Transport: transport, Dial: s.wire.dial, URL: "http://partner.invalid", Key: s.Trace.Key, Budget: s.Trace.Budget})
}
