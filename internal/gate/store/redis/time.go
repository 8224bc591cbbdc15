package redis

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mediocregopher/radix/v4/resp/resp3"
)

// A deadline is when a key expires, counted like database.passed.
type deadline struct {
	key string
	at  time.Duration
}

// SetClock implements store.Database.
func (d *database) SetClock(_ context.Context, now time.Time) error {
	d.now = now
	return nil
}

// Expire implements store.Expiring.
func (d *database) Expire(span time.Duration) (did string, err error) {
	if _, err := d.Snapshot(context.Background()); err != nil {
		return "", err
	}
	d.passed += span
	remove := command{"DEL"}
	var words []string
	for _, each := range d.current.deadlines {
		if each.at <= d.passed {
			remove = append(remove, each.key)
			words = append(words, quote(each.key)+" expires")
		}
	}
	d.written()
	if words != nil {
		_, err = d.own(remove)
	}
	slices.Sort(words)
	return strings.Join(words, "; "), err
}

var (
	// clockWords matches the commands and options that show the time, or count from it.
	clockWords = regexp.MustCompile(`(?i)(^|['"])(time|p?ttl|p?expireat|p?expiretime|[ep]xat|xadd)($|['"])`)
	// idleWords matches those that show or compare idle times, which the server takes from the real clock.
	idleWords = regexp.MustCompile(`(?i)(?:^|['"])(xclaim|xautoclaim|xpending|idletime)(?:$|['"])`)
)

// wordsOf returns a command's words, with a script in the place of its SHA-1.
func (d *database) wordsOf(c command) []string {
	if found, known := d.scriptOf(c); known {
		return slices.Concat([]string{found.source}, c[2:])
	}
	return c
}

func (d *database) readsClock(c command) bool {
	return slices.ContainsFunc(d.wordsOf(c), clockWords.MatchString)
}

// idleGap says what a command takes from the real clock, if anything.
func (d *database) idleGap(c command) string {
	words := d.wordsOf(c)
	if !isScript(c) && c.name() != "OBJECT" {
		words = words[:1]
	}
	for _, word := range words {
		if match := idleWords.FindStringSubmatch(word); match != nil {
			return "the gate uses " + strings.ToUpper(match[1]) + ", whose idle times follow the real clock, which fencesim cannot move; " +
				"keep the deadline in a key or a score"
		}
	}
	return ""
}

// ChangeValues implements store.Valued.
func (st *statement) ChangeValues(change func(string) string) {
	for i, word := range st.command {
		st.command[i] = change(word)
	}
}

// ChangeReply implements store.Valued.
func (st *statement) ChangeReply(whole []byte, change func(string) string) []byte {
	r := reply(whole)
	switch {
	case st.answer != nil || r.isNil() || r.err() != nil:
		return r
	case r.isAggregate():
		items := r.items()
		for i, item := range items {
			items[i] = st.ChangeReply(item, change)
		}
		return r.withItems(items)
	}
	changed := change(r.text())
	switch r.prefix() {
	case resp3.BlobStringPrefix:
		return blob(changed)
	case resp3.NumberPrefix, resp3.DoublePrefix, resp3.SimpleStringPrefix:
		return slices.Concat(r[:1], []byte(changed), endOfLine)
	}
	return r
}
