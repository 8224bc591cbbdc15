package rename

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// Times lists the times in a text, as they are written there.
func (n *Names) Times(text string) (times []string) {
	for found := range n.scan(text) {
		if found.isTime() {
			times = append(times, text[found.start:found.end])
		}
	}
	return times
}

// Age moves each time in a text back by a whole number of seconds, and keeps its form.
func (n *Names) Age(text string, span time.Duration) string {
	var aged strings.Builder
	done := 0
	for found := range n.scan(text) {
		if found.isTime() {
			aged.WriteString(text[done:found.start])
			aged.WriteString(n.earlier(text[found.start:found.end], span))
			done = found.end
		}
	}
	return aged.String() + text[done:]
}

func (m match) isTime() bool { return m.kind == pastTime || m.kind == futureTime }

func (n *Names) earlier(text string, span time.Duration) string {
	if parts := dateAndTime.FindStringSubmatch(text); parts != nil {
		layout := time.DateOnly + text[len(time.DateOnly):][:1] + time.TimeOnly
		t, _ := time.Parse(layout, text[:len(layout)]) // It has been recognized.
		return t.Add(-span).Format(layout) + text[len(layout):]
	}
	number, _ := strconv.ParseFloat(text, 64)
	perSecond := math.Pow(1000, math.Round(math.Log10(number/float64(n.now().Unix()))/3))
	if strings.Contains(text, "e") {
		return strconv.FormatFloat(number-span.Seconds()*perSecond, 'e', -1, 64)
	}
	digits, _, _ := strings.Cut(text, ".")
	whole, _ := strconv.ParseInt(digits, 10, 64)
	return strconv.FormatInt(whole-int64(span.Seconds())*int64(perSecond), 10) + text[len(digits):]
}
