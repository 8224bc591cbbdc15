package retry_test

import (
	"context"
	"fmt"

	"github.com/fencesim/fencesim/model/retry"
)

var captured = []byte(`{"idempotency_key": "order_7731", "max_attempts": 4,
	"responses": [{"status": 504}, {"status": 503}, {"status": 200}]}`)

func ExampleReplay() {
	trace, _ := retry.Parse("trace.json", captured)
	careful, _ := retry.LoadPolicy("careful")

	verdict, _ := retry.Replay(context.Background(), trace, careful, retry.DefaultTimeBox)
	fmt.Println(verdict.Outcome, verdict.Calls(), verdict.Elapsed())
	// Output: ship 3 600ms
}

func ExampleExplore() {
	trace, _ := retry.Parse("trace.json", captured)
	reckless, _ := retry.LoadPolicy("reckless")

	found, _ := retry.Explore(context.Background(), trace, reckless, retry.Search{})
	fmt.Println(found.Outcome, found.Verdict.Rules(), "after", &found.Counterexample.Responses[0])
	// Output: kill [ignored-retry-after] after 429, Retry-After 5s
}
