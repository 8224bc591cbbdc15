package postgres

import (
	"regexp"
	"strings"
)

// A token is a word, a quoted name, a string or a sign of SQL.
type token struct {
	text     string
	start    int
	isString bool
}

type tokens []token

var (
	dollarTag = regexp.MustCompile(`^\$(?:[\pL_][\pL\d_]*)?\$`)
	// quoted matches a string, with or without backslash escapes. One that is never closed runs to the end.
	quoted = regexp.MustCompile(`(?s)^(?:[eE]'(?:[^'\\]|''|\\.)*'?|'(?:[^']|'')*'?)`)
	plain  = regexp.MustCompile(`(?s)^(?:[\w\x{80}-\x{10FFFF}][\w$\x{80}-\x{10FFFF}]*|"(?:[^"]|"")*"?|::|[<>]=|->>?|=>|<>|.)`)
	blank  = regexp.MustCompile(`^(?:\s+|--[^\r\n]*)`)
)

// tokensOf leaves out spaces and comments. It takes any text, since the server is the judge of syntax.
func tokensOf(sql string) (all tokens) {
	for at := 0; at < len(sql); {
		rest := sql[at:]
		if skipped := len(blank.FindString(rest)) + commentLength(rest); skipped > 0 {
			at += skipped
			continue
		}
		t := token{text: stringAt(rest), start: at, isString: true}
		if t.text == "" {
			t = token{text: plain.FindString(rest), start: at}
		}
		all = append(all, t)
		at += len(t.text)
	}
	return all
}

// stringAt returns the string with which some SQL starts, with its quotes, or "".
func stringAt(sql string) string {
	tag := dollarTag.FindString(sql)
	if tag == "" {
		return quoted.FindString(sql)
	}
	body, _, closed := strings.Cut(sql[len(tag):], tag)
	if !closed {
		return sql
	}
	return sql[:len(body)+2*len(tag)]
}

// commentLength measures the /* comment */ with which some SQL starts. Such comments nest.
func commentLength(sql string) (length int) {
	for depth := 0; length < len(sql); {
		switch rest := sql[length:]; {
		case strings.HasPrefix(rest, "/*"):
			depth++
			length += len("/*")
		case depth == 0:
			return length
		case strings.HasPrefix(rest, "*/"):
			depth--
			length += len("*/")
		default:
			length++
		}
	}
	return length
}

// word returns a token in small letters, or "" if there is none at that place.
func (all tokens) word(i int) string {
	if i < 0 || i >= len(all) {
		return ""
	}
	return strings.ToLower(all[i].text)
}

// hasOneArgument is given the place of a call's opening parenthesis.
func (all tokens) hasOneArgument(open int) bool {
	depth := 0
	for _, t := range all[open:] {
		switch t.text {
		case "(", "[":
			depth++
		case ")", "]":
			depth--
		}
		if depth == 0 || depth == 1 && t.text == "," {
			return depth == 0
		}
	}
	return false
}
