package rename

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/spans"
)

const day = 24 * time.Hour

// horizon is how far from a clock a time may lie and still be taken to come from it. One that is
// further off, such as 1970-01-01 or 9999-12-31, is a constant with a meaning.
const horizon = 400 * day

// readTime is readStamp for the gate's clock. That may have made the longest jump, and a cut-off or a deadline
// may lie as far from it again. The largest number of 32 bits lies that near too, but is a constant.
func (n *Names) readTime(text string) (s stamp, found bool) {
	s, found = readStamp(text, n.start.Add(spans.Longest/2), horizon+spans.Longest*3/2)
	return s, found && s.text != strconv.Itoa(math.MaxInt32)
}

// A stamp is a time as it stands in a text.
type stamp struct {
	time.Time
	text string
	// unit is that of a Unix time, and 0 for a date with a time.
	unit time.Duration
	// decimals is 0, 3, 6 or 9 digits after its point.
	decimals int
}

var (
	dateAndTime = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-]\d\d(?::?\d\d)?)?`)
	zoneLayouts = map[int]string{len("Z"): "Z07", len("+01"): "Z07", len("+0100"): "Z0700", len("+01:00"): "Z07:00"}
	unixTime    = regexp.MustCompile(`^(\d+)(\.\d+)?(e\+\d+)?`)
)

// readStamp reads a date with a time, or a Unix time, from a text that starts with a digit. Found is
// false unless there is one within some span of a moment. A time with no zone is read as UTC.
func readStamp(text string, near time.Time, within time.Duration) (s stamp, found bool) {
	if fits(text, "9999-99-99?99:99:99") {
		parts := dateAndTime.FindStringSubmatch(text)
		if parts == nil {
			return s, false
		}
		at, err := time.Parse(time.DateTime+zoneLayouts[len(parts[4])], parts[1]+" "+strings.Join(parts[2:], ""))
		return stamp{at, parts[0], 0, decimalsOf(parts[3])}, err == nil && at.Sub(near).Abs() < within
	}
	if !fits(text, "9999999999") && !fits(text, "9.9") {
		return s, false
	}
	parts := unixTime.FindStringSubmatch(text)
	if span(text[len(parts[0]):], isAlphanumeric) > 0 {
		return s, false
	}
	whole, _ := strconv.ParseInt(parts[1], 10, 64) // One that is too large lies out of reach.
	fraction, _ := strconv.ParseFloat("0"+parts[2], 64)
	if parts[3] != "" {
		number, _ := strconv.ParseFloat(parts[0], 64)
		whole = int64(min(number, math.MaxInt64/2))
		fraction = 0
	}
	for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
		perSecond := int64(time.Second / unit)
		if away := whole/perSecond - near.Unix(); max(away, -away) < int64(within.Seconds()) {
			nanoseconds := whole%perSecond*int64(unit) + int64(math.Round(fraction*float64(unit)))
			return stamp{time.Unix(whole/perSecond, nanoseconds), parts[0], unit, decimalsOf(parts[2])}, true
		}
	}
	return s, false
}

// decimalsOf is given a fraction with its point. Its trailing zeros may have been left out.
func decimalsOf(fraction string) int { return min((len(fraction)+1)/3*3, 9) }

// precision is the least difference that the stamp's form can show.
func (s stamp) precision() time.Duration {
	return max(cmp.Or(s.unit, time.Second)/time.Duration(math.Pow10(s.decimals)), 1)
}

// write spells another time in the form of the stamp.
func (s stamp) write(t time.Time) string {
	decimals := strings.Repeat("0", s.decimals)
	if s.unit == 0 {
		parts := dateAndTime.FindStringSubmatch(s.text)
		layout := time.DateOnly + s.text[len(time.DateOnly):][:1] + time.TimeOnly + strings.TrimSuffix("."+decimals, ".")
		_, offset := s.Zone()
		return t.In(time.FixedZone("", offset)).Format(layout) + parts[4]
	}
	whole := strconv.FormatInt(t.UnixNano()/int64(s.unit), 10)
	if decimals == "" || strings.Contains(s.text, "e") {
		return whole
	}
	billionths := t.UnixNano() % int64(s.unit) * int64(time.Second/s.unit)
	return whole + "." + fmt.Sprintf("%09d", billionths)[:len(decimals)]
}

// Retime changes each time in a text that may come from a clock which shows now, and keeps its form.
// What is finer than that form's precision is lost.
func Retime(text string, now time.Time, change func(t time.Time, precision time.Duration) time.Time) string {
	var changed strings.Builder
	done := 0
	for found := range (&Names{start: now}).scan(text) {
		if !found.isTime() {
			continue
		}
		if s, near := readStamp(text[found.start:], now, horizon); near {
			changed.WriteString(text[done:found.start])
			changed.WriteString(s.write(change(s.Time, s.precision())))
			done = found.end
		}
	}
	if done == 0 {
		return text
	}
	return changed.String() + text[done:]
}

// timeWord starts the name of every time.
const timeWord = "time"

func (m match) isTime() bool { return strings.HasPrefix(m.kind.word, timeWord) }

// recognizeTime returns the time or the id of a stream's entry with which a text starts, and its length.
func (n *Names) recognizeTime(text string) (value, int) {
	s, found := n.readTime(text)
	if !found {
		return value{}, 0
	}
	length := len(s.text)
	if s.unit == time.Millisecond && fits(text[length:], "-9") && isEntryCount(text[length+1:]) {
		length += 1 + span(text[length+1:], isDigit)
		return value{kind{word: "entry" + n.distance(s.Time)}, text[:length]}, length
	}
	return value{kind{word: timeWord + n.distance(s.Time)}, s.text}, length
}

// isEntryCount tells the small count in a stream's id from the start of a random suffix.
func isEntryCount(text string) bool {
	digits := span(text, isDigit)
	return digits <= 4 && digits == span(text, isWordByte)
}

// byRealClock is the distance of a time that the real clock has shown since the Names were made.
const byRealClock = " by the real clock"

// distance words how many whole seconds a time lies after the start, as in "+7d30s".
func (n *Names) distance(t time.Time) string {
	away := time.Duration(t.Unix()-n.start.Unix()) * time.Second
	// Whole minutes before the start are more likely a cut-off, which the real clock happens to pass.
	if !t.Before(n.made) && time.Until(t) <= 0 && away%time.Minute != 0 {
		return byRealClock
	}
	if away == 0 || n.unsteady {
		return ""
	}
	words := "+"
	if away < 0 {
		words = "-"
	}
	if days := away.Abs() / day; days > 0 {
		words += fmt.Sprintf("%dd", days)
	}
	if rest := away.Abs() % day; rest > 0 {
		words += spans.Text(rest)
	}
	return words
}

var timeName = regexp.MustCompile(`<(time|entry)[^<>]*>`)

// Timeless drops the distances from the names of the times in a masked text.
func Timeless(masked string) string { return timeName.ReplaceAllString(masked, "<$1>") }
