// These tests show how to judge Go retry code. Run them with -v to see the timelines.
package retry_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/fencesim/fencesim/harness/retrytest"
	"github.com/fencesim/fencesim/model/retry"
)

// patch is a retry loop under review.
func patch(key string, call func(string) retrytest.Response, sleep func(time.Duration), budget int) error {
	for attempt, wait := 1, 200*time.Millisecond; ; attempt, wait = attempt+1, min(2*wait, 1600*time.Millisecond) {
		status := call(key).Status
		if status < 300 {
			return nil
		}
		if status < 500 || attempt == budget {
			return fmt.Errorf("the partner answered %d", status)
		}
		sleep(wait)
	}
}

func TestPatch(t *testing.T) {
	retrytest.Case{Trace: "trace.json"}.Replay(t, retrytest.Func(patch))

	// It survives the captured failure, but not every failure: it gives up on a 429.
	retrytest.Case{Trace: "trace.json", Kills: []retry.Rule{retry.NotRecovered}}.Explore(t, retrytest.Func(patch))
}

// charge uses a library's retries as they are. Only the transport is replaced.
func charge(ctx context.Context, partner retrytest.Partner) error {
	client := retryablehttp.NewClient()
	client.HTTPClient = &http.Client{Transport: partner.Transport, Timeout: 10 * time.Second}
	client.RetryMax = partner.Budget - 1
	client.Logger = nil

	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, partner.URL+"/charges", []byte("amount=5"))
	if err != nil {
		return err
	}
	request.Header.Set("Idempotency-Key", partner.Key)
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestLibraryClient(t *testing.T) {
	retrytest.Case{Trace: "trace.json"}.Replay(t, retrytest.Client(charge))
	retrytest.Case{Trace: "trace.json"}.Explore(t, retrytest.Client(charge))
}
