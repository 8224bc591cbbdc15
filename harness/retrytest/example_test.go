package retrytest_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/fencesim/fencesim/harness/retrytest"
)

// t stands for the argument of a test function, which a synctest bubble needs. The tests in
// examples/retry run code like this.
var t *testing.T

func ExampleFunc() {
	retrytest.Case{Trace: "testdata/trace.json"}.Replay(t, retrytest.Func(
		func(key string, call func(string) retrytest.Response, sleep func(time.Duration), budget int) error {
			for attempt := 1; call(key).Status >= 500 && attempt < budget; attempt++ {
				sleep(200 * time.Millisecond)
			}
			return nil
		}))
}

func ExampleClient() {
	retrytest.Case{Trace: "testdata/trace.json"}.Explore(t, retrytest.Client(
		func(ctx context.Context, partner retrytest.Partner) error {
			client := retryablehttp.NewClient()
			client.HTTPClient = &http.Client{Transport: partner.Transport, Timeout: 10 * time.Second}
			client.RetryMax = partner.Budget - 1
			request, _ := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, partner.URL, []byte("amount=5"))
			request.Header.Set("Idempotency-Key", partner.Key)
			_, err := client.Do(request)
			return err
		}))
}
