package store

import (
	"regexp"
	"slices"
	"strings"
)

// A step names the lines of a round that was in vain, and a later search gives them back in its resets.
// Package live has the reason, and verifies what is forgotten here.

var number = regexp.MustCompile(`\d+`)

// nameLines gives some lines one word, which is the same whichever generation their statements are for.
func nameLines(lines ...string) string {
	var words []string
	for _, line := range lines {
		statement, result, _ := strings.Cut(line, gives)
		words = append(words, number.ReplaceAllString(statement, ""), result)
	}
	return digest(words...)
}

// nameRound has a word for a round, and one for each of its lines.
func nameRound(round []string) string {
	words := []string{"round-" + nameLines(round...)}
	for _, line := range round {
		words = append(words, nameLines(line))
	}
	return strings.Join(words, " ")
}

func (w *world) isVain(line string) bool { return slices.Contains(w.vain, nameLines(line)) }

// vainRound returns the last lines of a call, if they are a round that is known to be in vain.
func (w *world) vainRound(c *call) []string {
	for i := len(c.masked) - 1; i >= 0 && w.isVain(c.masked[i]); i-- {
		if slices.Contains(w.vain, "round-"+nameLines(c.masked[i:]...)) {
			return c.masked[i:]
		}
	}
	return nil
}

// forgetRounds drops the rounds that were in vain, once a new one goes otherwise. The call is then known
// as if that had been its first try.
func (t *turn) forgetRounds() (forgot bool) {
	for first := 0; len(t.vain) > 0 && first < len(t.masked); first++ {
		for again := t.startOfNextRound(first); again > 0; again = t.startOfNextRound(first) {
			round, rest := t.masked[first:again], t.masked[again:]
			if len(rest) <= len(round) && slices.Equal(rest, round[:len(rest)]) { // It may yet turn out to spin.
				break
			}
			if slices.ContainsFunc(rest, func(line string) bool { return !t.isVain(line) }) {
				t.forgetWait(first, again)
			}
			t.forget(first, again, first+1)
			forgot = true
		}
	}
	return forgot
}

// forgetWait is for a call that is leaving its loop. Of its readings of the clock within some rounds, only the last counts.
func (c *call) forgetWait(from, to int) {
	within := func(s sighting) bool { return from <= s.learned && s.learned <= to }
	if first := slices.IndexFunc(c.sightings, within); first >= 0 {
		last := first
		for last+1 < len(c.sightings) && within(c.sightings[last+1]) {
			last++
		}
		c.sightings = slices.Replace(c.sightings, first, last+1, sighting{from, c.sightings[last].jumped})
	}
}

// startOfNextRound returns where the statement of a line that was in vain comes again, or 0 if it does not.
// One line in between may be new, as when a lock is gone just before its holder is looked up.
func (t *turn) startOfNextRound(first int) int {
	if !t.isVain(t.masked[first]) {
		return 0
	}
	statement, _, _ := strings.Cut(t.masked[first], gives)
	for i, others := first+1, 0; i < len(t.masked) && others <= 1; i++ {
		if strings.HasPrefix(t.masked[i], statement+gives) {
			return i
		}
		if !t.isVain(t.masked[i]) {
			others++
		}
	}
	return 0
}
