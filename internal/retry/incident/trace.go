// Package incident reads traces, the captured failures that retry code is judged on, and says what
// each response in one means.
package incident

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/spans"
)

// A Trace is one captured failure: what the partner answered to each attempt of one operation.
// Get one from [Load] or [Parse].
type Trace struct {
	Format     int        `json:"format" min:"1" max:"1"`
	About      string     `json:"about,omitempty"`
	Key        string     `json:"idempotency_key"`
	KeyHeader  string     `json:"key_header,omitempty"`
	Budget     int        `json:"max_attempts" min:"1" max:"1000"`
	Deadline   string     `json:"deadline,omitempty"`
	CapturedAt string     `json:"captured_at,omitempty"`
	Conflict   string     `json:"conflict,omitempty" oneof:"final in-progress"` // what a 409 means
	Responses  []Response `json:"responses" max:"10000"`

	SHA256   string `json:"-"` // of the file as it was read
	captured time.Time
	keyLife  time.Duration
}

const (
	maxKeyLength = 1024
	// defaultDeadline is when partners commonly forget a key.
	defaultDeadline = 24 * time.Hour
)

var headerName = regexp.MustCompile(`^[\w-]+$`)

// HeaderOfKey names the header from which the partner reads the key.
func (t *Trace) HeaderOfKey() string { return cmp.Or(t.KeyHeader, DefaultKeyHeader) }

// KeyLife is the deadline: how long after the first attempt the partner still knows the key.
func (t *Trace) KeyLife() time.Duration { return cmp.Or(t.keyLife, defaultDeadline) }

// capturedToTheSecond is zero unless captured_at has a time of day.
func (t *Trace) capturedToTheSecond() time.Time {
	if !strings.Contains(t.CapturedAt, ":") {
		return time.Time{}
	}
	return t.captured
}

// prepare checks what the tags cannot, and works out what each response means.
func (t *Trace) prepare() (err error) {
	t.Key = strings.TrimSpace(t.Key)
	t.KeyHeader = strings.TrimSpace(t.KeyHeader)
	switch {
	case t.Key == "":
		return errors.New("idempotency_key is missing; without one no retry can be shown to be safe")
	case len(t.Key) > maxKeyLength:
		return fmt.Errorf("idempotency_key is longer than the limit of %d bytes", maxKeyLength)
	case strings.ContainsFunc(t.Key, func(r rune) bool { return r < ' ' || r > '~' }):
		return errors.New("idempotency_key must be printable ASCII, because it travels in a header")
	case !headerName.MatchString(t.HeaderOfKey()):
		return errors.New("key_header: expected the name of a header, such as X-Idempotency-Key")
	case t.Budget == 0:
		return errors.New("max_attempts is missing")
	case len(t.Responses) == 0:
		return errors.New("responses is missing or empty")
	}
	if t.Deadline != "" {
		keyLife, valid := spans.Parse(t.Deadline)
		if !valid {
			return errors.New("deadline: " + spans.Expected)
		}
		t.keyLife = keyLife
	}
	if t.CapturedAt != "" {
		t.captured, err = ParseDate(t.CapturedAt)
		if err != nil {
			return fmt.Errorf("captured_at: %w", err)
		}
	}
	for i := range t.Responses {
		if err := t.Responses[i].Prepare(t); err != nil {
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
