package fence

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A TTL is how long a sealed record is kept: a span such as "30s", or Never.
type TTL string

// Never is the TTL of a record that is kept for good.
const Never TTL = "never"

// A MaxDelay is the longest that anything is late: a span such as "10s", or NoLimit.
type MaxDelay string

// NoLimit is the MaxDelay under which anything can be late by any time.
const NoLimit MaxDelay = ""

// The keys of the two spans, as --set takes them.
const (
	TTLKey      = "design.tombstone-ttl"
	MaxDelayKey = "bounds.max-delay"
)

const (
	day         = 24 * time.Hour
	longestSpan = 366 * day
)

// Duration is 0 for Never.
func (t TTL) Duration() time.Duration {
	span, _ := parseSpan(string(t))
	return span
}

// Duration is 0 for NoLimit.
func (d MaxDelay) Duration() time.Duration {
	span, _ := parseSpan(string(d))
	return span
}

// UnmarshalText reads a span, or "never".
func (t *TTL) UnmarshalText(text []byte) error {
	if strings.EqualFold(string(text), string(Never)) {
		*t = Never
		return nil
	}
	span, valid := parseSpan(string(text))
	if !valid {
		return errors.New(expectedSpan + `, or "never"`)
	}
	*t = TTL(SpanText(span))
	return nil
}

// UnmarshalText reads a span, or "none".
func (d *MaxDelay) UnmarshalText(text []byte) error {
	if word := strings.ToLower(string(text)); word == "none" || word == "no limit" {
		*d = NoLimit
		return nil
	}
	span, valid := parseSpan(string(text))
	if !valid {
		return errors.New(expectedSpan + `, or "none"`)
	}
	*d = MaxDelay(SpanText(span))
	return nil
}

const expectedSpan = "expected a time with its unit, such as 500ms, 30s, 1h30m or 7d, in whole milliseconds from 1ms to 366d"

// leadingDays matches the one unit that package time does not know.
var leadingDays = regexp.MustCompile(`^(\d{1,3})d`)

func parseSpan(text string) (span time.Duration, valid bool) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		days, _ := strconv.Atoi(match[1])
		text = strconv.Itoa(24*days) + "h" + text[len(match[0]):]
	}
	span, err := time.ParseDuration(text)
	if err != nil || span < time.Millisecond || span > longestSpan || span%time.Millisecond != 0 {
		return 0, false
	}
	return span, true
}

// SpanText words a span as a person would type it: "1h", and not "1h0m0s".
func SpanText(span time.Duration) string {
	text := span.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
