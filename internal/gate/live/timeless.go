package live

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// timeText matches a Unix time of these years in any unit, and a date. A time that it misses is found to drift.
	timeText = regexp.MustCompile(`\b[12]\d{9}(\d{3}){0,3}(\.\d+)?\b|\d{4}-\d\d-\d\d([T ][\d:.]+)?|datetime\.date(time)?\([\d, ]+`)
	dayText  = regexp.MustCompile(`^\d{4}-\d\d-\d\d$|^datetime\.date\(`)
	// dueText matches the deadline of a timer.
	dueText = regexp.MustCompile(`(due|left) \d+`)
	// storeText matches what a store's driver works out from facts that include the times: its names for
	// them and for ids, the instance that a call has reached, and its digest of the unfinished calls.
	storeText = regexp.MustCompile(`<[^<>"]*>|\\u003c[^\\]*\\u003e|instance \d+|,"` + UnfinishedKey + `":"\w*"`)
)

// A skeleton is a dump, or any other text, with its times taken out.
type skeleton struct {
	text string
	// stamps are those times, but for deadlines of timers and dates with no time of day.
	stamps []string
}

// skeletonOf also takes out the orders that follow from the times: that of the timers, and that of a store's rows.
func (g *Gate) skeletonOf(text string) skeleton {
	s, known := g.skeletons[text]
	if known || text == "" {
		return s
	}
	lasting, unordered, _ := strings.Cut(text, `"`+UnfinishedKey+`":`)
	if g.onStore() {
		lasting, unordered = "", storeText.ReplaceAllString(text, "")
	}
	s.text = timeText.ReplaceAllStringFunc(lasting, func(stamp string) string {
		if !dayText.MatchString(stamp) {
			s.stamps = append(s.stamps, stamp)
		}
		return "time"
	})
	unordered = timeText.ReplaceAllString(dueText.ReplaceAllString(unordered, "$1"), "time")
	parts := strings.FieldsFunc(unordered, func(r rune) bool { return strings.ContainsRune(`[],;"`, r) })
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	slices.Sort(parts)
	s.text += strings.Join(parts, ",")
	g.skeletons[text] = s
	return s
}

func (g *Gate) timeless(text string) string { return g.skeletonOf(text).text }

// onStore says that the gate's requests are dear, and that its driver names the times in its dumps.
func (g *Gate) onStore() bool { return g.supply.Effort.SparesReads }
