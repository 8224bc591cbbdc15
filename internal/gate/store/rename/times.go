package rename

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	// horizon is how far from now a time may lie and still be taken to come from the clock. One that
	// is further off, such as 1970-01-01 or 9999-12-31, is a constant with a meaning.
	horizon = 400 * 24 * time.Hour
	// rounding allows for a time that was rounded up to a whole second.
	rounding = time.Second
)

var (
	dateAndTime = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d(?:\.\d+)?)(Z|[+-]\d\d(?::?\d\d)?)?`)
	zoneLayouts = map[int]string{len("Z"): "Z07", len("+01"): "Z07", len("+0100"): "Z0700", len("+01:00"): "Z07:00"}
)

// recognizeTime reads a date with a time, or a Unix time, from a text that starts with some digits.
func (n *Names) recognizeTime(text string, digits int) (value, int) {
	if fits(text, "9999-99-99?99:99:99") {
		return n.recognizeDate(text)
	}
	length := numberLength(text, digits)
	if length < len("1700000000") || span(text[length:], isAlphanumeric) > 0 {
		return value{}, 0
	}
	number, _ := strconv.ParseFloat(text[:length], 64)
	now := float64(n.now().UnixMicro()) / 1e6
	for _, perSecond := range []float64{1, 1e3, 1e6, 1e9} {
		ahead := number/perSecond - now
		switch {
		case ahead < -horizon.Seconds() || ahead > horizon.Seconds():
		case perSecond == 1e3 && fits(text[length:], "-9") && isEntryCount(text[length+1:]):
			length += 1 + span(text[length+1:], isDigit)
			return value{entry, text[:length]}, length
		default:
			return timeAhead(time.Duration(ahead * float64(time.Second))), length
		}
	}
	return value{}, 0
}

// isEntryCount tells the small count in a stream's id from the start of a random suffix.
func isEntryCount(text string) bool {
	digits := span(text, isDigit)
	return digits <= 4 && digits == span(text, isWordByte)
}

// numberLength returns the length of a number with its fraction and exponent, as in 1.7989e+15.
func numberLength(text string, digits int) int {
	length := digits
	for _, start := range []string{".", "e+"} {
		if fits(text[length:], start+"9") {
			length += len(start)
			length += span(text[length:], isDigit)
		}
	}
	return length
}

func (n *Names) recognizeDate(text string) (value, int) {
	parts := dateAndTime.FindStringSubmatch(text)
	if parts == nil {
		return value{}, 0
	}
	layout := time.DateTime + zoneLayouts[len(parts[3])]
	written := parts[1] + " " + strings.Join(parts[2:], "")
	// A time with no zone is in UTC or in the local one. The reading that is nearer to now is taken.
	nearest := horizon
	for _, zone := range []*time.Location{time.UTC, time.Local} {
		t, err := time.ParseInLocation(layout, written, zone)
		if ahead := t.Sub(n.now()); err == nil && ahead.Abs() < nearest.Abs() {
			nearest = ahead
		}
	}
	if nearest == horizon {
		return value{}, 0
	}
	return timeAhead(nearest), len(parts[0])
}

func timeAhead(ahead time.Duration) value {
	if ahead > rounding {
		return value{kind: futureTime}
	}
	return value{kind: pastTime}
}
