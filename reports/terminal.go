// Package reports holds what the commands found, and renders it. It decides nothing and imports no
// model: a result carries its own verdicts, claims, nodes and start state.
package reports

import (
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// JSON writes a result in the one layout that every command uses.
func JSON(w io.Writer, result any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// Printable spells out the control characters in a user's text, so that it can neither steer a
// terminal nor start a line of its own in a CI log.
func Printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || unicode.Is(unicode.Join_Control, r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}

// Style says how text is shown. The zero value is plain.
type Style struct{ Colour bool }

// Good marks a pass.
func (s Style) Good(text string) string { return s.paint("1;32", text) }

// Bad marks a failure.
func (s Style) Bad(text string) string { return s.paint("1;31", text) }

// Doubt marks what is neither a pass nor a failure.
func (s Style) Doubt(text string) string { return s.paint("1;33", text) }

// Faint marks a detail that most readers can skip.
func (s Style) Faint(text string) string { return s.paint("2", text) }

// Bold marks what the reader should do, for a command that lays out its own text.
func (s Style) Bold(text string) string { return s.paint("1", text) }

func (s Style) paint(code, text string) string {
	if !s.Colour || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}
