package reports

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A markdown writes the blocks of a GitHub-flavoured document. Every method takes plain text.
type markdown struct{ *document }

func (m markdown) heading(level int, text string) {
	fmt.Fprintf(m, "%s %s\n\n", strings.Repeat("#", level), markdownText(text))
}

// paragraph puts a word joiner before a text that could begin a list or a code block.
func (m markdown) paragraph(text string) {
	if first, _ := utf8.DecodeRuneInString(text); !unicode.IsLetter(first) {
		fmt.Fprint(m, wordJoiner)
	}
	fmt.Fprintf(m, "%s\n\n", markdownText(text))
}

// remarks writes a list. Each label comes first, so no text can begin a block of its own.
func (m markdown) remarks(all []remark) {
	for _, r := range all {
		fmt.Fprintf(m, "- **%s:** %s\n", markdownText(r.Label), markdownText(r.Text))
	}
	if len(all) > 0 {
		fmt.Fprintln(m)
	}
}

// header begins a table, which ends at an empty line.
func (m markdown) header(cells []string) {
	m.row(cells)
	fmt.Fprintln(m, strings.Repeat("| --- ", len(cells))+"|")
}

func (m markdown) row(cells []string) {
	for _, cell := range cells {
		fmt.Fprintf(m, "| %s ", markdownText(cell))
	}
	fmt.Fprintln(m, "|")
}

// code fences what write writes with more backticks than it holds in a row.
func (m markdown) code(language string, write func(io.Writer)) {
	var body strings.Builder
	write(&body)
	fence := "```"
	for strings.Contains(body.String(), fence) {
		fence += fence
	}
	fmt.Fprintf(m, "%s%s\n%s%s\n\n", fence, language, body.String(), fence)
}

// folded hides what write writes behind a summary of our own words.
func (m markdown) folded(summary string, write func()) {
	fmt.Fprintf(m, "<details><summary>%s</summary>\n\n", summary)
	write()
	fmt.Fprint(m, "</details>\n\n")
}

// markdownText keeps text from becoming markup. GitHub finds mentions, references, emoji and
// addresses after it has read the backslashes, so a word joiner, which shows as nothing, splits those.
func markdownText(text string) string {
	text = Printable(text)
	var safe strings.Builder
	for i, r := range text {
		if strings.ContainsRune("\\`*_[]<>&|~#$", r) {
			safe.WriteByte('\\')
		}
		if r == '.' && i >= 3 && strings.EqualFold(text[i-3:i], "www") {
			safe.WriteString(wordJoiner)
		}
		safe.WriteRune(r)
		if strings.ContainsRune("@#:", r) && i+1 < len(text) && text[i+1] != ' ' {
			safe.WriteString(wordJoiner)
		}
	}
	return safe.String()
}

const wordJoiner = "&#8288;"
