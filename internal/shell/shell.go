// Package shell writes the words of a command line that a person will paste into a terminal.
package shell

import (
	"regexp"
	"strings"
)

// Quote uses double quotes, which sh, cmd and PowerShell all take, unless only sh's single ones are safe.
func Quote(word string) string {
	if strings.ContainsAny(word, "\"$`\\!") {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return `"` + word + `"`
}

var plain = regexp.MustCompile(`^[\w.=:/+-]+$`)

// Flags repeats a flag for each value, with a space before each. It quotes only where it must.
func Flags(flag string, values []string) string {
	var line strings.Builder
	for _, value := range values {
		if !plain.MatchString(value) {
			value = Quote(value)
		}
		line.WriteString(" " + flag + " " + value)
	}
	return line.String()
}
