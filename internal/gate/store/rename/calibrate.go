package rename

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// shortestToken keeps ordinary words out, and makes it unlikely that two runs draw the same token.
const shortestToken = 12

// Calibrate learns which values are random by running the same calls twice. Each time, play resets
// the gate, makes its usual calls, and returns every statement, reply and dump in a fixed order.
//
// A token that differs between the runs makes all tokens of its shape renamable. An id that is in both
// is a constant, such as that of a seed row or of a worker. It is named by its place among the
// constants, since another process of the same gate may have drawn another value for it.
func (n *Names) Calibrate(play func() []string) {
	first := strings.Join(play(), "\n")
	second := strings.Join(play(), "\n")
	n.shapes = shapes{base64: drawnInBase64(first, second)}
	n.shapes.learn(n.unexplained(first), n.unexplained(second))

	inFirst := map[value]bool{}
	for found := range n.scan(first) {
		inFirst[found.value] = true
	}
	n.constants = map[string]string{}
	for found := range n.scan(second) {
		if found.kind.unique && inFirst[found.value] && n.constants[found.text] == "" {
			n.constants[found.text] = fmt.Sprintf("<constant %d>", len(n.constants)+1)
		}
	}
	// What play had renamed was renamed in ignorance.
	clear(n.drawnIn)
	n.gap = ""
	n.unsteady = n.differInTimes(first, second)
	if n.unsteady {
		n.gap = "the same calls give different times, so the gate draws some at random or takes them from a clock that fencesim cannot move; " +
			"turn the jitter off, and take the time from now() or from the language's own clock"
	}
}

// differInTimes says whether the second text has a time that the first lacks. A few ticks of the clock do not count.
func (n *Names) differInTimes(first, second string) bool {
	const ticks = 20 * time.Millisecond
	known := n.timesIn(first)
	return slices.ContainsFunc(n.timesIn(second), func(t time.Time) bool {
		return !slices.ContainsFunc(known, func(other time.Time) bool { return t.Sub(other).Abs() < ticks })
	})
}

func (n *Names) timesIn(text string) (times []time.Time) {
	for found := range n.scan(text) {
		if found.isTime() {
			s, _ := n.readTime(found.text)
			times = append(times, s.Time)
		}
	}
	return times
}

// unexplained returns the words of a text that are no id or time as far as is known.
func (n *Names) unexplained(text string) (words []string) {
	done := 0
	for found := range n.scan(text) {
		words = append(words, wordsOf(text[done:found.start])...)
		done = found.end
	}
	return append(words, wordsOf(text[done:])...)
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r > 'z' || !isWordByte(byte(r)) })
}

// shapes describes the tokens that a gate draws, apart from ordinary UUIDs.
type shapes struct {
	// anyUUID says that it draws UUIDs with no proper version, as md5(random()) makes them.
	anyUUID bool
	// hex has the lengths of hexadecimal tokens. Other has those of tokens such as ULIDs and nanoids.
	hex, other []int
	// base64 has those of tokens in padded base64, which may fall into several words.
	base64 []int
}

var paddedBase64 = regexp.MustCompile(`[A-Za-z0-9+/]{15,}==?`)

// drawnInBase64 returns the lengths of those tokens that only the second of two runs has.
func drawnInBase64(first, second string) (lengths []int) {
	for _, word := range paddedBase64.FindAllString(second, -1) {
		if len(word)%4 == 0 && !strings.Contains(first, word) {
			lengths = append(lengths, len(word))
		}
	}
	return lengths
}

// matchBase64 returns the length of such a token with which a text starts, or 0.
func (s *shapes) matchBase64(text string) int {
	if s.base64 == nil {
		return 0
	}
	body := span(text, func(b byte) bool { return isAlphanumeric(b) || b == '+' || b == '/' })
	length := body + span(text[body:], func(b byte) bool { return b == '=' })
	if length == body || !slices.Contains(s.base64, length) {
		return 0
	}
	return length
}

// learn adds the shape of each word that only one of two runs has, less the parts at its ends that
// both have. From job_9f86d081884c7d65 and job_2c26b46b68ffc68f it learns 16 hexadecimal digits.
func (s *shapes) learn(first, second []string) {
	inFirst, inSecond := partsOf(first), partsOf(second)
	shared := func(part string) bool { return inFirst[part] && inSecond[part] }
	for _, word := range slices.Concat(first, second) {
		switch drawn := trimShared(word, shared); {
		case len(drawn) < shortestToken:
		case isUUID(drawn):
			s.anyUUID = true
		case span(drawn, isHex) == len(drawn):
			s.hex = append(s.hex, len(drawn))
		default:
			s.other = append(s.other, len(drawn))
		}
	}
	slices.Sort(s.hex)
	slices.Sort(s.other)
	s.hex = slices.Compact(s.hex)
	s.other = slices.Compact(s.other)
}

// partsOf returns the runs of letters and digits in some words.
func partsOf(words []string) map[string]bool {
	parts := map[string]bool{}
	for _, word := range words {
		for part := range strings.FieldsFuncSeq(word, func(r rune) bool { return isJoiner(byte(r)) }) {
			parts[part] = true
		}
	}
	return parts
}

// trimShared cuts the shared parts, each with its dash or underscore, from both ends of a word.
func trimShared(word string, shared func(string) bool) string {
	for {
		first, last := strings.IndexAny(word, "-_"), strings.LastIndexAny(word, "-_")
		switch {
		case shared(word):
			return ""
		case first < 0:
			return word
		case shared(word[:first]):
			word = word[first+1:]
		case shared(word[last+1:]):
			word = word[:last]
		default:
			return word
		}
	}
}

// match returns the length of the token with which a text starts, or 0. A token is a whole run of
// letters and digits or, since some alphabets have dashes and underscores, all the rest of a word.
func (s *shapes) match(text string) int {
	if len(s.hex)+len(s.other) == 0 {
		return 0
	}
	run := span(text, isAlphanumeric)
	if slices.Contains(s.hex, run) && span(text, isHex) == run {
		return run
	}
	for _, length := range []int{span(text, isWordByte), run} {
		// A name such as compensation_requested has neither a digit nor a capital, and nearly every token has.
		plain := span(text[:length], func(b byte) bool { return !isDigit(b) && !isUpper(b) })
		if slices.Contains(s.other, length) && plain < length {
			return length
		}
	}
	return 0
}
