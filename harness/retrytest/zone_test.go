package retrytest_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/fencesim/fencesim/harness/retrytest"
	"github.com/fencesim/fencesim/model/retry"
)

// waitsUntil retries at the date that it is given, which it reads as a time in some zone.
func waitsUntil(zone func() *time.Location) retrytest.Func {
	return func(key string, call func(string) retrytest.Response, sleep func(time.Duration), _ int) error {
		date, err := time.ParseInLocation(http.TimeFormat, call(key).Header.Get("Retry-After"), zone())
		if err != nil {
			return err
		}
		sleep(max(time.Until(date), time.Second))
		if call(key).Status != http.StatusOK {
			return errors.New("it failed again")
		}
		return nil
	}
}

func TestADateThatIsReadAsLocalTimeIsKilledOnEveryHost(t *testing.T) {
	own := time.Local
	trace := traceFile(t, 2, dated)
	retrytest.Case{Trace: trace}.Replay(t, waitsUntil(func() *time.Location { return time.UTC }))
	retrytest.Case{Trace: trace, Kills: []retry.Rule{retry.IgnoredRetryAfter}}.Replay(t, waitsUntil(func() *time.Location { return time.Local }))
	if time.Local != own {
		t.Errorf("the local zone was left at %v", time.Now().Format("-07:00"))
	}
}
