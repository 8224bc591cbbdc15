// Package retry judges retry code against a partner that answers from a script, on a frozen clock.
//
// A [Trace] is the script and a [Candidate] is the code on trial. [Replay] runs one against the
// other and gives a [Verdict]; [Explore] does so for every script up to the trace's budget.
package retry

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// A Trace is one captured failure: what the partner answered to each attempt of one operation.
// Get one from [Load] or [Parse].
type Trace struct {
	Format     int        `json:"format" min:"1" max:"1"`
	About      string     `json:"about,omitempty"`
	Key        string     `json:"idempotency_key"`
	Budget     int        `json:"max_attempts" min:"1" max:"1000"`
	CapturedAt string     `json:"captured_at,omitempty"`
	Conflict   string     `json:"conflict,omitempty" oneof:"final in-progress"` // what a 409 means
	Responses  []Response `json:"responses" max:"10000"`

	SHA256   string `json:"-"` // of the file as it was read
	captured time.Time
}

const maxKeyLength = 1024

// prepare checks what the tags cannot, and works out what each response means.
func (t *Trace) prepare() (err error) {
	t.Key = strings.TrimSpace(t.Key)
	switch {
	case t.Key == "":
		return errors.New("idempotency_key is missing; without one no retry can be shown to be safe")
	case len(t.Key) > maxKeyLength:
		return fmt.Errorf("idempotency_key is longer than the limit of %d bytes", maxKeyLength)
	case strings.ContainsFunc(t.Key, func(r rune) bool { return r < ' ' || r > '~' }):
		return errors.New("idempotency_key must be printable ASCII, because it travels in a header")
	case t.Budget == 0:
		return errors.New("max_attempts is missing")
	case len(t.Responses) == 0:
		return errors.New("responses is missing or empty")
	}
	var capturedToTheSecond time.Time
	if t.CapturedAt != "" {
		if t.captured, err = ParseDate(t.CapturedAt); err != nil {
			return fmt.Errorf("captured_at: %w", err)
		}
		if strings.Contains(t.CapturedAt, ":") {
			capturedToTheSecond = t.captured
		}
	}
	for i := range t.Responses {
		if err := t.Responses[i].prepare(t.Conflict == "in-progress", capturedToTheSecond); err != nil {
			return fmt.Errorf("responses[%d]: %w", i, err)
		}
	}
	return nil
}

// ParseDate reads a day, such as 2027-01-02, or an RFC 3339 time. Without a zone it is in UTC.
func ParseDate(text string) (time.Time, error) {
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateOnly} {
		if date, err := time.Parse(layout, text); err == nil {
			return date, nil
		}
	}
	return time.Time{}, errors.New("expected a date such as 2027-01-02 or 2027-01-02T10:00:00Z")
}
