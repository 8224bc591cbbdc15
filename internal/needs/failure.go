package needs

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// Failure runs a test that must fail with a message that matches the pattern, and returns that message.
func Failure(t testing.TB, pattern string, test func(testing.TB)) string {
	t.Helper()
	r := &recorder{TB: t}
	done := make(chan struct{})
	go func() {
		defer close(done)
		test(r)
	}()
	<-done
	if !r.Failed() {
		t.Fatalf("it passed, but should have failed with %s", pattern)
	}
	message := r.failures.String()
	t.Log(message)
	if !regexp.MustCompile(pattern).MatchString(message) {
		t.Fatalf("that failure does not match %s", pattern)
	}
	return message
}

type recorder struct {
	testing.TB
	failures strings.Builder
}

func (r *recorder) Failed() bool                      { return r.failures.Len() > 0 }
func (r *recorder) Errorf(format string, args ...any) { fmt.Fprintf(&r.failures, format+"\n", args...) }
func (r *recorder) FailNow()                          { runtime.Goexit() }

func (r *recorder) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	r.FailNow()
}
