// Package spans reads and words lengths of time as people type them.
package spans

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"
)

// Day is the one unit that package time lacks.
const Day = 24 * time.Hour

// Longest is the most that Parse takes: ten years, however many of them are leap years.
const Longest = 3660 * Day

// Expected is the start of an error about a text that Parse refuses.
const Expected = "expected a time with its unit, such as 500ms, 30s, 5m, 1h30m or 7d, in whole milliseconds from 1ms to 3660d"

// units has each name of a unit, in lower case.
var units = map[string]time.Duration{
	"ms": time.Millisecond, "msec": time.Millisecond, "millisecond": time.Millisecond, "milliseconds": time.Millisecond,
	"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"d": Day, "day": Day, "days": Day,
	"w": 7 * Day, "week": 7 * Day, "weeks": 7 * Day,
}

// leadingPart matches a number and its unit.
var leadingPart = regexp.MustCompile(`^\s*(\d{1,15}(?:\.\d{1,15})?|\.\d{1,15})\s*([a-zA-Z]+)\s*`)

// Parse reads a span such as "30s", "1h 30m" or "1.5 days". Each number needs a unit, and the
// units go from large to small, so that a slip such as "1 5s" is refused and not read as 15s.
func Parse(text string) (span time.Duration, valid bool) {
	previous := Longest
	for text != "" {
		part := leadingPart.FindStringSubmatch(text)
		if part == nil {
			return 0, false
		}
		unit := units[strings.ToLower(part[2])]
		// Many tools read a capital M as a month. After days or hours it can only be a minute.
		mayBeMonths := part[2] == "M" && previous > Day
		if unit == 0 || unit >= previous || mayBeMonths {
			return 0, false
		}
		length, valid := times(part[1], unit)
		if !valid {
			return 0, false
		}
		span += length
		previous = unit
		text = text[len(part[0]):]
	}
	if span == 0 || span > Longest {
		return 0, false
	}
	return span, true
}

// times multiplies a unit by a decimal number exactly, which a float would not. The product must be
// whole milliseconds, up to Longest.
func times(number string, unit time.Duration) (product time.Duration, valid bool) {
	exact, _ := new(big.Rat).SetString(number) // leadingPart lets only a decimal through
	exact.Mul(exact, big.NewRat(unit.Milliseconds(), 1))
	if !exact.IsInt() || exact.Cmp(big.NewRat(Longest.Milliseconds(), 1)) > 0 {
		return 0, false
	}
	return time.Duration(exact.Num().Int64()) * time.Millisecond, true
}

// Text words a span as a person would type it: "1h", and not "1h0m0s".
func Text(span time.Duration) string {
	if span >= Day {
		days := fmt.Sprintf("%dd", span/Day)
		if span%Day == 0 {
			return days
		}
		return days + Text(span%Day)
	}
	text := span.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
