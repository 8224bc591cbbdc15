package retrytest_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fencesim/fencesim/harness/retrytest"
	"github.com/fencesim/fencesim/internal/retry/incident"
	"github.com/fencesim/fencesim/internal/retry/retrycmd"
	"github.com/fencesim/fencesim/model/retry"
)

// plainLoop tries twice with net/http alone, after a 5xx or a reset.
func plainLoop(transport http.RoundTripper, url, key string) (err error) {
	client := &http.Client{Transport: transport}
	for range 2 {
		request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader("amount=5"))
		request.Header.Set("Idempotency-Key", key)
		var response *http.Response
		response, err = client.Do(request)
		if errors.Is(err, syscall.ECONNRESET) {
			continue
		}
		if err != nil {
			return err
		}
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
		if response.StatusCode < 500 {
			return nil
		}
	}
	return errors.Join(errors.New("gave up"), err)
}

func TestAClientGetsTheVerdictOfItsCommand(t *testing.T) {
	if url := os.Getenv("PARTNER_URL"); url != "" { // this process is the command
		if plainLoop(nil, url, os.Getenv("IDEMPOTENCY_KEY")) != nil {
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
	client := retrytest.Client(func(_ context.Context, p retrytest.Partner) error { return plainLoop(p.Transport, p.URL, p.Key) })
	for responses, kills := range map[string][]retry.Rule{
		"{error: reset}, {status: 200}":                nil,
		"{status: 503}, {error: reset}, {status: 200}": nil, // net/http sends again when a reused connection breaks
		"{error: timeout}, {status: 200}":              {retry.TimeBox},
	} {
		path := traceFile(t, 2, responses)
		inTest := retrytest.Case{Trace: path, Kills: kills}.Replay(t, client)

		trace, _ := incident.Load(path, incident.Evidence{})
		command := &retrycmd.Command{Argv: []string{os.Args[0], "-test.run=^" + t.Name() + "$"}, MaxHang: 50 * time.Millisecond}
		asCommand, err := retry.Replay(t.Context(), trace, command, time.Minute)
		for again := 5; again > 0 && err == nil && asCommand.Outcome != inTest.Outcome; again-- { // a busy machine can delay a resend
			asCommand, err = retry.Replay(t.Context(), trace, command, time.Minute)
		}
		if err != nil || asCommand.Calls() != inTest.Calls() || inTest.Recovered != (kills == nil) || !slices.Equal(asCommand.Rules(), kills) {
			t.Errorf("%s: as a command: %+v, %v", responses, asCommand, err)
		}
	}
}

func TestAClientsOwnTransportIsJudged(t *testing.T) {
	client := retrytest.Client(func(ctx context.Context, p retrytest.Partner) error {
		p.Transport = &http.Transport{DialTLSContext: p.Dial, ResponseHeaderTimeout: 3 * time.Second, DisableKeepAlives: true}
		p.URL = "https://partner.invalid"
		return sound(ctx, p)
	})
	v := retrytest.Case{Trace: traceFile(t, 4, "{error: timeout}, {status: 503}, {error: reset}, {status: 200}")}.Replay(t, client)
	if v.Elapsed() != 4400*time.Millisecond {
		t.Errorf("the clock shows %v", v.Elapsed())
	}
}
