package audit

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// Times lie within the years 1969 to 2200, so that they and their differences fit 64 bits of nanoseconds.
const (
	lastSecond = 7_289_654_399
	// modern is September 2001, when epoch seconds reached ten digits.
	modern = 1_000_000_000 * int64(time.Second)
)

// TimeUnits are the values of Options.TimeUnit. Each after the first is a thousandth of the one before.
var TimeUnits = []string{"auto", "s", "ms", "us", "ns"}

var (
	errNotATime   = errors.New("must be an RFC 3339 time, such as 2027-01-02T10:00:00.1Z, or an epoch number")
	errNoOffset   = errors.New("has no offset, so it could be in any time zone; add one, such as Z or +01:00")
	errOutOfRange = errors.New("is not between the years 1969 and 2200")
	errWhichUnit  = errors.New("is no time since 2001 in seconds, milliseconds, microseconds or nanoseconds; give its unit with --time-unit")
	errMixedUnits = errors.New("is decades away from an earlier line's, so a unit is in doubt; give the unit of numbers with --time-unit")
)

// A clock turns the times of one history into nanoseconds.
type clock struct {
	unit int // a place in TimeUnits
	// A counter that starts at 0 grows into numbers that look like epoch times of a finer unit.
	sawSmallNumber, sawModern bool
}

func (c *clock) parse(text []byte) (nanoseconds int64, err error) {
	text = bytes.TrimSpace(text)
	if len(text) > 10 && text[4] == '-' {
		nanoseconds, err = parseDate(text)
	} else {
		nanoseconds, err = c.parseNumber(text)
		c.sawSmallNumber = c.sawSmallNumber || c.unit == 0 && nanoseconds < modern
	}
	c.sawModern = c.sawModern || nanoseconds >= modern
	if err == nil && c.sawModern && c.sawSmallNumber {
		return 0, errMixedUnits
	}
	return nanoseconds, err
}

func parseDate(text []byte) (int64, error) {
	var t time.Time
	if text[10] != 'T' || t.UnmarshalText(text) != nil {
		var err error
		t, err = parseLooseDate(text)
		if err != nil {
			return 0, err
		}
	}
	if seconds := t.Unix(); seconds < -365*24*3600 || seconds > lastSecond {
		return 0, errOutOfRange
	}
	return t.UnixNano(), nil
}

// parseLooseDate allows lower case, blanks, and the offsets that strftime and PostgreSQL write.
func parseLooseDate(text []byte) (time.Time, error) {
	const local = "2006-01-02T15:04:05"
	tidy := strings.ToUpper(string(text))
	if tidy[10] == ' ' {
		tidy = tidy[:10] + "T" + tidy[11:]
	}
	tidy = strings.ReplaceAll(tidy, " ", "")
	for _, layout := range []string{time.RFC3339, local + "Z0700", local + "Z07"} {
		if t, err := time.Parse(layout, tidy); err == nil {
			return t, nil
		}
	}
	if _, err := time.Parse(local, tidy); err == nil {
		return time.Time{}, errNoOffset
	}
	return time.Time{}, errNotATime
}

// parseNumber reads the digits themselves, because a float64 cannot hold an epoch time to the nanosecond.
func (c *clock) parseNumber(text []byte) (int64, error) {
	if bytes.ContainsAny(text, "eE") {
		number, err := strconv.ParseFloat(string(text), 64)
		if err != nil {
			return 0, errNotATime
		}
		text = strconv.AppendFloat(nil, number, 'f', -1, 64)
	}
	digits, fraction, _ := bytes.Cut(text, []byte("."))
	whole, err := strconv.ParseInt(string(digits), 10, 64)
	switch {
	case errors.Is(err, strconv.ErrRange) || err == nil && digits[0] == '-':
		return 0, errOutOfRange
	case err != nil:
		return 0, errNotATime
	}
	unit, err := c.unitOf(whole)
	nanoseconds := whole * unit
	for _, digit := range fraction {
		if digit < '0' || digit > '9' {
			return 0, errNotATime
		}
		unit /= 10
		nanoseconds += int64(digit-'0') * unit
	}
	return nanoseconds, err
}

// unitOf goes by size where no unit was given. Small numbers are seconds.
func (c *clock) unitOf(number int64) (nanoseconds int64, err error) {
	for place := max(c.unit, 1); place < len(TimeUnits); place++ {
		perSecond := int64(math.Pow10(3 * (place - 1)))
		unit := int64(time.Second) / perSecond
		switch inRange := number/perSecond <= lastSecond; {
		case inRange && (place == 1 || place == c.unit || number*unit >= modern):
			return unit, nil
		case place == c.unit:
			return 0, errOutOfRange
		}
	}
	return 0, errWhichUnit
}
