package incident

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// maxRetryAfter keeps sums of delays far from overflow.
const maxRetryAfter = 365 * 24 * time.Hour

// A RetryAfter is what a response says about when to come back. A date is kept as a delay, so that
// it means the same on any clock.
type RetryAfter struct {
	Form  Form          // of the Retry-After header
	Delay time.Duration // that it asks for

	HasMs   bool          // there is a Retry-After-Ms header
	MsDelay time.Duration // that it asks for
}

// A Form is a way to write Retry-After.
type Form int

// The forms.
const (
	Absent Form = iota
	InSeconds
	AsDate
)

// Given says whether the response names a wait in either header.
func (r RetryAfter) Given() bool { return r.Form != Absent || r.HasMs }

// Longest is the wait that satisfies both headers.
func (r RetryAfter) Longest() time.Duration { return max(r.Delay, r.MsDelay) }

// Least is the shortest wait that obeys the response when it is served at a given moment.
// A client may go by either header, and a date holds only whole seconds.
func (r RetryAfter) Least(now time.Time) time.Duration {
	delay := r.Delay
	if r.Form == AsDate {
		delay = max(delay-time.Duration(now.Nanosecond()), 0)
	}
	switch {
	case r.Form == Absent:
		return r.MsDelay
	case r.HasMs:
		return min(delay, r.MsDelay)
	}
	return delay
}

// suffix words the headers for the end of a response's name.
func (r RetryAfter) suffix() (text string) {
	switch r.Form {
	case InSeconds:
		text = fmt.Sprintf(", Retry-After %v", r.Delay)
	case AsDate:
		text = fmt.Sprintf(", Retry-After a date %v off", r.Delay)
	}
	if r.HasMs {
		text += fmt.Sprintf(", Retry-After-Ms %v", r.MsDelay)
	}
	return text
}

// IsRetryAfter says whether a value is a number of seconds or an HTTP date.
func IsRetryAfter(value string) bool {
	_, isNumber := delayIn(value, time.Second)
	_, err := http.ParseTime(value)
	return isNumber || err == nil
}

func delayIn(value string, unit time.Duration) (delay time.Duration, ok bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
	if err != nil || !(number >= 0) { // NaN is not below zero either
		return 0, false
	}
	return time.Duration(min(number*float64(unit), float64(maxRetryAfter))), true
}

// readRetryAfter counts a date from the response's Date header, or else from when it was captured.
func readRetryAfter(headers map[string]string, captured time.Time) (RetryAfter, error) {
	var r RetryAfter
	r.MsDelay, r.HasMs = delayIn(headers["Retry-After-Ms"], time.Millisecond)
	value, present := headers["Retry-After"]
	if !present {
		return r, nil
	}
	if delay, ok := delayIn(value, time.Second); ok {
		r.Form = InSeconds
		r.Delay = delay
		return r, nil
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return r, errors.New(`headers.Retry-After: expected seconds, or a date such as "Sat, 02 Jan 2027 10:00:05 GMT"; ` +
			"to serve a malformed one, put it in raw_headers")
	}
	sent, err := http.ParseTime(headers["Date"])
	if err != nil && captured.IsZero() {
		return r, errors.New("headers.Retry-After is a date, and nothing says how far off it was: " +
			"give the response a Date header, or the trace a captured_at with a time of day")
	}
	if err != nil {
		sent = captured.Truncate(time.Second)
	}
	r.Form = AsDate
	r.Delay = min(max(date.Sub(sent), 0), maxRetryAfter)
	return r, nil
}
