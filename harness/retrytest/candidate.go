package retrytest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/fencesim/fencesim/model/retry"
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
		answer := s.call(retry.Request{Key: key, Now: time.Now()})
		return Response{cmp.Or(answer.Status, retry.NoStatus), answer.Error, answer.Header(), answer.Text()}
	}
	return f(s.partner.Key, call, s.sleep, s.partner.Budget)
}

// A Client performs the operation once with an unmodified HTTP client, built on the partner's Transport.
type Client func(ctx context.Context, partner Partner) error

// A Partner is what a [Client] needs to make its request.
type Partner struct {
	Transport http.RoundTripper // answers every request from the trace, and opens no connection
	URL       string
	Key       string // for the Idempotency-Key header
	Budget    int
}

func (c Client) perform(ctx context.Context, s *stage) error {
	return c(ctx, Partner{transport{s}, "http://partner.invalid", s.partner.Key, s.partner.Budget})
}

type transport struct{ *stage }

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	request := retry.ReadRequest(r, time.Now())
	if err := r.Context().Err(); err != nil {
		return nil, err // a real transport would send nothing
	}
	answer := t.call(request)
	switch answer.Error {
	case retry.Reset:
		return nil, &net.OpError{Op: "read", Net: "tcp", Err: os.NewSyscallError("read", syscall.ECONNRESET)}
	case retry.Timeout:
		if _, hasDeadline := r.Context().Deadline(); !hasDeadline {
			// This stands for the timeout of the transport that we replaced.
			return nil, &net.OpError{Op: "read", Net: "tcp", Err: os.ErrDeadlineExceeded}
		}
		t.hang(r.Context(), answer.Attempt)
		return nil, r.Context().Err()
	}
	return &http.Response{
		Status: fmt.Sprint(answer.Status, " ", http.StatusText(answer.Status)), StatusCode: answer.Status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Request: r, Header: answer.Header(),
		Body: io.NopCloser(strings.NewReader(answer.Text())), ContentLength: int64(len(answer.Text())),
	}, nil
}
