package audit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/input/jsonl"
)

// ignoredKind is the kind of a skipped line that the user said does not matter.
const ignoredKind = "ignored"

// An ignoreList holds the patterns of Options.Ignore.
type ignoreList []ignorePattern

// An ignorePattern matches an object by the value of one key, and a line of plain text as a whole.
type ignorePattern struct {
	key         string
	value, text *regexp.Regexp
}

func newIgnoreList(patterns []string) (list ignoreList) {
	for _, pattern := range patterns {
		key, value, found := strings.Cut(pattern, "=")
		if !found {
			key, value = "op", pattern
		}
		list = append(list, ignorePattern{strings.TrimSpace(key), glob(value), glob(pattern)})
	}
	return list
}

// glob matches a whole text in any letter case, with * for any part of it.
func glob(pattern string) *regexp.Regexp {
	literal := regexp.QuoteMeta(strings.ToValidUTF8(strings.TrimSpace(pattern), "*"))
	return regexp.MustCompile("(?is)^" + strings.ReplaceAll(literal, `\*`, ".*") + "$")
}

func (l ignoreList) hasLine(line []byte) bool {
	if len(l) == 0 {
		return false
	}
	if !isObject(line) {
		return slices.ContainsFunc(l, func(p ignorePattern) bool { return p.text.Match(line) })
	}
	if l.hasAnyValue(line) {
		return true
	}
	// The pattern "op=" stands for the objects with no op.
	event, _ := eventOf(line)
	return !strings.EqualFold(event.Key, "op") && l.hasValue(jsonl.Value{Key: "op"})
}

func (l ignoreList) hasAnyValue(line []byte) bool {
	for value := range jsonl.Values(line) {
		if l.hasValue(value) {
			return true
		}
	}
	return false
}

func (l ignoreList) hasValue(value jsonl.Value) bool {
	return slices.ContainsFunc(l, func(p ignorePattern) bool {
		return strings.EqualFold(p.key, value.Key) && p.value.Match(value.Text)
	})
}

// eventKeys are those under which logs commonly say what happened, the likeliest first.
var eventKeys = []string{"op", "event", "action", "type", "kind", "msg", "message", "name"}

// eventOf finds the value that says what a line is about.
func eventOf(line []byte) (event jsonl.Value, found bool) {
	best := len(eventKeys)
	for value := range jsonl.Values(line) {
		rank := slices.Index(eventKeys, strings.ToLower(value.Key))
		if rank >= 0 && rank < best {
			event, best = value, rank
		}
	}
	return event, best < len(eventKeys)
}

// ignoreHint ends a message with the flag that would pass over lines like this one.
func ignoreHint(line []byte) string {
	pattern := "op="
	event, found := eventOf(line)
	switch {
	case !isObject(line):
		pattern = likeThis(line)
	case found && strings.EqualFold(event.Key, "op"):
		pattern = likeThis(event.Text)
	case found:
		pattern = event.Key + "=" + likeThis(event.Text)
	}
	return "; if such lines do not matter, give --ignore '" + pattern + "'"
}

// varying matches the words with a digit, which differ from line to line, and all that a shell or the flag would read as syntax.
var varying = regexp.MustCompile(`(\S*\d\S*|[^\w ./:-])( ?(\S*\d\S*|[^\w ./:-]))*`)

// likeThis gives a short pattern that matches a text and its like: "retry * of *" for "retry 2 of job-17".
func likeThis(text []byte) string {
	const most, mostRead = 60, 4096
	pattern := varying.ReplaceAllString(string(text[:min(len(text), mostRead)]), "*")
	if len(text) > mostRead {
		pattern += "*"
	}
	if len(pattern) > most {
		return strings.TrimSuffix(pattern[:most], "*") + "*"
	}
	return pattern
}
