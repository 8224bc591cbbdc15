package redis

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mediocregopher/radix/v4/resp/resp3"
)

// quote writes a key or a value so that a person can read it, and no two come out alike. JSON goes in
// single quotes, which spares it a backslash before each of its own.
func quote(text string) string {
	printable := utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
	switch {
	case !printable || strings.Contains(text, "'"):
		return strconv.Quote(text)
	case text == "" || text == "nil" || strings.ContainsAny(text, ` ",;[]{}()`):
		return "'" + text + "'"
	}
	return text
}

// String words a reply alike in both versions of the protocol, as far as they agree.
func (r reply) String() string {
	switch {
	case r.isNil():
		return "nil"
	case r.isAggregate():
		return "[" + showAll(r.items(), ", ") + "]"
	case r.err() != nil:
		return "(error " + r.text() + ")"
	case r.prefix() == resp3.BooleanPrefix:
		return strconv.FormatBool(r.text() == "t")
	}
	return quote(r.text())
}

func showAll(replies []reply, separator string) string {
	words := make([]string, len(replies))
	for i, r := range replies {
		words[i] = r.String()
	}
	return strings.Join(words, separator)
}

func (c command) String() string {
	words := make([]string, len(c))
	for i, word := range c {
		words[i] = quote(word)
		if !utf8.ValidString(word) {
			words[i] = "(binary)" // It would tell a reader nothing, and the times in it cannot be hidden.
		}
	}
	return strings.Join(words, " ")
}

// title names a script by its first words and the start of its SHA-1, as in "local v = redis.call('GET'… #1b9f03c2".
func title(source string) string {
	words := strings.Join(strings.Fields(source), " ")
	if short := shorten(words, 40); short != words {
		return short + " #" + sha(source)[:8]
	}
	return words
}

// describe words a command. An EVALSHA reads as the EVAL that it stands for.
func (d *database) describe(c command) string {
	if !isScript(c) {
		return c.String()
	}
	source := c[1]
	if found, known := d.scriptOf(c); known {
		source = found.source
	}
	return strings.TrimSpace("EVAL «" + title(source) + "» " + c[min(len(c), 3):].String())
}

// describeQueue words the transaction so far.
func (s *session) describeQueue() string {
	words := []string{"MULTI"}
	for _, c := range s.queued {
		words = append(words, s.db.describe(c))
	}
	return strings.Join(words, "; ")
}

// shorten cuts a text down for a line of a trace.
func shorten(text string, most int) string {
	if letters := []rune(text); len(letters) > most {
		return string(letters[:most]) + "…"
	}
	return text
}
