package retrytest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/fencesim/fencesim/harness/retrytest"
	"github.com/fencesim/fencesim/model/retry"
)

const (
	recovers = "{status: 504}, {status: 503}, {status: 200}"
	dated    = "{status: 503, headers: {Date: 'Sat, 02 Jan 2027 10:00:00 GMT', Retry-After: 'Sat, 02 Jan 2027 10:00:30 GMT'}}, {status: 200}"
)

func outage(length int) string { return strings.Repeat("{status: 503}, ", length) + "{status: 200}" }

func traceFile(t *testing.T, budget int, responses string) string {
	path := filepath.Join(t.TempDir(), "trace.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, "{idempotency_key: k, max_attempts: %d, responses: [%s]}", budget, responses), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// hashicorp is the real go-retryablehttp, set up soundly and then changed.
func hashicorp(change func(*retryablehttp.Client)) retrytest.Client {
	return func(ctx context.Context, partner retrytest.Partner) error {
		client := retryablehttp.NewClient()
		client.HTTPClient, client.Logger = &http.Client{Transport: partner.Transport, Timeout: 10 * time.Second}, nil
		client.RetryMax, client.RetryWaitMin, client.RetryWaitMax = partner.Budget-1, 200*time.Millisecond, 1600*time.Millisecond
		change(client)
		request, _ := retryablehttp.NewRequestWithContext(ctx, "POST", partner.URL, []byte("amount=5"))
		request.Header.Set("Idempotency-Key", partner.Key)
		response, err := client.Do(request)
		if err == nil {
			response.Body.Close()
		}
		return err
	}
}

var sound = hashicorp(func(*retryablehttp.Client) {})

func TestRealClientShipsWithExactTimes(t *testing.T) {
	for responses, want := range map[string]time.Duration{
		recovers: 600 * time.Millisecond,
		dated:    30 * time.Second,
		"{error: timeout}, {error: reset}, {status: 200}": 10600 * time.Millisecond,
	} {
		if got := (retrytest.Case{Trace: traceFile(t, 4, responses)}).Replay(t, sound).Elapsed(); got != want {
			t.Errorf("%s: the clock shows %v, want %v", responses, got, want)
		}
	}
	if found := (retrytest.Case{Trace: traceFile(t, 3, recovers)}).Explore(t, sound); found.Sequences.Int64() != 1002+3*101 {
		t.Errorf("explored %v sequences", found.Sequences)
	}
}

func TestKnownFaultsOfARealClient(t *testing.T) {
	backoff := func(wait func(attempt int, r *http.Response) time.Duration) retrytest.Client {
		return hashicorp(func(c *retryablehttp.Client) {
			c.Backoff = func(_, _ time.Duration, attempt int, r *http.Response) time.Duration { return wait(attempt, r) }
		})
	}
	for _, c := range []struct {
		name      string
		budget    int
		responses string
		client    retrytest.Client
		rule      retry.Rule
		attempt   int
	}{
		{"a new key on each attempt", 4, recovers, hashicorp(func(c *retryablehttp.Client) {
			c.PrepareRetry = func(r *http.Request) error { r.Header.Set("Idempotency-Key", time.Now().String()); return nil }
		}), retry.KeyDrift, 2},
		{"an empty body on the retry", 4, recovers, hashicorp(func(c *retryablehttp.Client) {
			once := strings.NewReader("amount=5")
			c.RequestLogHook = func(_ retryablehttp.Logger, r *http.Request, _ int) {
				r.Body = io.NopCloser(once)
				r.ContentLength = -1
			}
		}), retry.BodyDrift, 2},
		{"retrying a 400", 4, "{status: 400}, {status: 200}", hashicorp(func(c *retryablehttp.Client) {
			c.CheckRetry = func(_ context.Context, r *http.Response, err error) (bool, error) {
				return err != nil || r.StatusCode >= 400, nil
			}
		}), retry.RetriedFinalStatus, 2},
		{"Retry-After as a date ignored", 4, dated, backoff(func(_ int, r *http.Response) time.Duration {
			if r != nil {
				if wait, err := time.ParseDuration(r.Header.Get("Retry-After") + "s"); err == nil {
					return wait
				}
			}
			return time.Second
		}), retry.IgnoredRetryAfter, 2},
		{"an outer loop of 5 around a client that tries 3 times", 4, outage(15), func(ctx context.Context, p retrytest.Partner) (err error) {
			for round := range 5 {
				time.Sleep(time.Duration(round) * 5 * time.Second)
				err = hashicorp(func(c *retryablehttp.Client) { c.RetryMax = 2 })(ctx, p)
				if err == nil {
					break
				}
			}
			return err
		}, retry.AttemptBudget, 5},
		{"a sleep after the last attempt", 4, outage(4), func(ctx context.Context, p retrytest.Partner) (err error) {
			for range p.Budget {
				err = hashicorp(func(c *retryablehttp.Client) { c.RetryMax = 0 })(ctx, p)
				if err == nil {
					break
				}
				time.Sleep(5 * time.Second)
			}
			return err
		}, retry.SleptAfterLastAttempt, 4},
		{"a backoff that overflows", 5, outage(4), backoff(func(attempt int, r *http.Response) time.Duration {
			return max(min(200*time.Millisecond<<(18*attempt), time.Minute), retryablehttp.DefaultBackoff(0, 0, 0, r))
		}), retry.BackoffCollapsed, 4},
	} {
		t.Run(c.name, func(t *testing.T) {
			spike := retrytest.Case{Trace: traceFile(t, c.budget, c.responses)}
			spike.Replay(t, sound)
			spike.Kills = []retry.Rule{c.rule}
			if verdict := spike.Replay(t, c.client); len(verdict.Kills) > 0 && verdict.Kills[0].Attempt != c.attempt {
				t.Errorf("killed at attempt %d, want %d", verdict.Kills[0].Attempt, c.attempt)
			}
			// Exploring finds the same fault with no trace of it.
			spike.Trace = traceFile(t, c.budget, "{status: 200}")
			if c.rule == retry.KeyDrift {
				spike.Kills = append(spike.Kills, retry.DoubleCharge)
			}
			spike.Explore(t, c.client)
		})
	}
}

func TestWaitsOfCenturies(t *testing.T) {
	uncapped := hashicorp(func(c *retryablehttp.Client) {
		c.Backoff = func(least, _ time.Duration, attempt int, _ *http.Response) time.Duration { return least << attempt }
	})
	retrytest.Case{Trace: traceFile(t, 40, outage(39)), Kills: []retry.Rule{retry.PastDeadline, retry.TimeBox}}.Replay(t, uncapped)

	doubling := retrytest.Func(func(key string, call func(string) retrytest.Response, sleep func(time.Duration), _ int) error {
		for wait := 200 * time.Millisecond; call(key).Status != 200; wait *= 2 {
			sleep(wait)
		}
		return nil
	})
	retrytest.Case{Trace: traceFile(t, 40, outage(39)), Kills: []retry.Rule{retry.PastDeadline, retry.BackoffCollapsed}}.Replay(t, doubling)
}

func TestFunctions(t *testing.T) {
	type call = func(string) retrytest.Response
	type sleep = func(time.Duration)
	for name, c := range map[string]struct {
		function retrytest.Func
		kills    []retry.Rule
	}{
		"never stops": {func(key string, call call, _ sleep, _ int) error {
			for {
				call(key)
			}
		}, []retry.Rule{retry.RetriedFinalStatus, retry.TraceExhausted, retry.AttemptBudget}},
		"blocks": {func(string, call, sleep, int) error { select {} }, []retry.Rule{retry.TimeBox}},
		"fails anyway": {func(key string, call call, _ sleep, _ int) error {
			call(key)
			return errors.New("no receipt")
		}, []retry.Rule{retry.FailedAfterSuccess}},
		"sleeps by itself": {func(key string, call call, _ sleep, _ int) error {
			call(key)
			time.Sleep(time.Hour)
			return nil
		}, []retry.Rule{retry.SleptAfterLastAttempt}},
		"retries in the background": {func(key string, call call, _ sleep, _ int) error {
			call(key)
			time.AfterFunc(time.Hour, func() { call(key) })
			return nil
		}, []retry.Rule{retry.RetriedFinalStatus, retry.TraceExhausted}},
		"leaves a goroutine": {func(key string, call call, _ sleep, _ int) error {
			go func() { select {} }()
			call(key)
			return nil
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			retrytest.Case{Trace: traceFile(t, 4, "{status: 200}"), Kills: c.kills}.Replay(t, c.function)
		})
	}
	spins := retrytest.Func(func(_ string, _ call, sleep sleep, _ int) error {
		for {
			sleep(time.Second)
		}
	})
	retrytest.Case{Trace: traceFile(t, 4, recovers), TimeBox: 10 * time.Millisecond, Kills: []retry.Rule{retry.TimeBox}}.Replay(t, spins)
	retrytest.Case{Trace: traceFile(t, 4, recovers), MaxIdle: 10 * time.Millisecond, Kills: []retry.Rule{retry.TimeBox}}.Replay(t, spins)
}

// The failing side of Case can only be seen from outside the test that fails.
func TestAnUnexpectedResultFailsTheTest(t *testing.T) {
	idle := retrytest.Client(func(context.Context, retrytest.Partner) error { return nil })
	spike := retrytest.Case{Trace: traceFile(t, 4, recovers)}
	failures := map[string]func(){
		"no-attempt: it never called": func() { spike.Replay(t, idle) },
		"kill: the partner answers":   func() { spike.Explore(t, idle) },
		"expected a kill for exactly": func() { spike.Kills = []retry.Rule{retry.KeyDrift}; spike.Replay(t, sound) },
		"the candidate panicked: oh": func() {
			spike.Replay(t, retrytest.Client(func(context.Context, retrytest.Partner) error { panic("oh") }))
		},
	}
	if fail := failures[os.Getenv("RETRYTEST_FAIL")]; fail != nil {
		fail()
		return
	}
	for want := range failures {
		test := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		test.Env = append(os.Environ(), "RETRYTEST_FAIL="+want)
		if output, err := test.CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
			t.Errorf("want a failure with %q, got %v:\n%s", want, err, output)
		}
	}
}
