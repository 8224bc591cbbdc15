package store

import (
	"regexp"
	"slices"
	"strings"
)

// A step names the lines of a round that was in vain, and a later search gives them back in its resets.
// Package live has the reason, and verifies what is forgotten here.

var number = regexp.MustCompile(`\d+`)

// nameLines gives each line a word, which is the same whichever generation its statement is for.
func nameLines(lines []string) string {
	var words []string
	for _, line := range lines {
		statement, result, _ := strings.Cut(line, gives)
		words = append(words, digest(number.ReplaceAllString(statement, ""), result))
	}
	return strings.Join(words, " ")
}

// forgetRounds drops the rounds that were in vain, once one of their statements has had another result.
// The call is then known as if that had been its first try.
func (t *turn) forgetRounds() (forgot bool) {
	isVain := func(i int) bool { return slices.Contains(t.vain, nameLines(t.masked[i:i+1])) }
	last := len(t.masked) - 1
	if len(t.vain) == 0 || last < 0 || isVain(last) {
		return false
	}
	statement, _, _ := strings.Cut(t.masked[last], gives)
	first := last
	for i := last - 1; i >= 0 && isVain(i); i-- {
		if strings.HasPrefix(t.masked[i], statement+gives) {
			first = i
		}
	}
	if first == last {
		return false
	}
	t.forget(first, last, first+1)
	return true
}
