// Package spans reads and words lengths of time as people type them.
package spans

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Longest is the most that Parse takes.
const Longest = 366 * 24 * time.Hour

// Expected is the start of an error about a text that Parse refuses.
const Expected = "expected a time with its unit, such as 500ms, 30s, 1h30m or 7d, in whole milliseconds from 1ms to 366d"

// leadingDays matches the one unit that package time does not know.
var leadingDays = regexp.MustCompile(`^(\d{1,3})d`)

// Parse reads a span such as "30s", "1h 30m" or "7d". It returns 0 for a text that is not valid.
func Parse(text string) (span time.Duration, valid bool) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		days, _ := strconv.Atoi(match[1])
		text = strconv.Itoa(24*days) + "h" + text[len(match[0]):]
	}
	span, err := time.ParseDuration(text)
	if err != nil || span < time.Millisecond || span > Longest || span%time.Millisecond != 0 {
		return 0, false
	}
	return span, true
}

// Text words a span as a person would type it: "1h", and not "1h0m0s".
func Text(span time.Duration) string {
	text := span.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
