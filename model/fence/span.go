package fence

import (
	"errors"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/internal/spans"
)

// A TTL is how long a sealed record is kept: a span such as "30s", or Never.
type TTL string

// Never is the TTL of a record that is kept for good.
const Never TTL = "never"

// A MaxDelay is the longest that anything is late: a span such as "10s", or NoLimit.
type MaxDelay string

// NoLimit is the MaxDelay under which anything can be late by any time.
const NoLimit MaxDelay = ""

// MaxDelayKey is the key of the MaxDelay, as --set takes it.
const MaxDelayKey = "bounds.max-delay"

// Duration is 0 for Never.
func (t TTL) Duration() time.Duration {
	if t == Never { // the gate asks at every step
		return 0
	}
	span, _ := spans.Parse(string(t))
	return span
}

// Duration is 0 for NoLimit.
func (d MaxDelay) Duration() time.Duration {
	span, _ := spans.Parse(string(d))
	return span
}

// UnmarshalText reads a span, or "never".
func (t *TTL) UnmarshalText(text []byte) error {
	if word := strings.ToLower(string(text)); word == string(Never) || word == "forever" || input.IsUnlimited(word) {
		*t = Never
		return nil
	}
	span, valid := spans.Parse(string(text))
	if !valid {
		return errors.New(spans.Expected + `, or "never"`)
	}
	*t = TTL(spans.Text(span))
	return nil
}

// UnmarshalText reads a span, or "none".
func (d *MaxDelay) UnmarshalText(text []byte) error {
	if word := string(text); strings.EqualFold(word, "none") || input.IsAny(word) {
		*d = NoLimit
		return nil
	}
	span, valid := spans.Parse(string(text))
	if !valid {
		return errors.New(spans.Expected + `, or "none"`)
	}
	*d = MaxDelay(spans.Text(span))
	return nil
}
