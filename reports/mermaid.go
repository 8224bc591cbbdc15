package reports

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/fencesim/fencesim/sim"
)

// maxDiagramSteps keeps a diagram readable, and far below the 50,000 characters at which Mermaid refuses it.
const maxDiagramSteps = 100

// The bands are see-through, to suit a light page and a dark one.
const (
	brokenBand = "rgba(220, 50, 50, 0.2)"
	racedBand  = "rgba(240, 170, 0, 0.2)"
)

// noteWidth is the most letters in a line of a note. Mermaid widens the whole diagram for a longer one.
const noteWidth = 28

// longestDid is how many letters a note has of what a user's code did, such as its SQL. The listing has them all.
const longestDid = 70

// mermaid writes a listing as a sequence diagram. Of a long one it has the steps that lead to the first breach.
func mermaid(w io.Writer, l Listing) {
	fmt.Fprintln(w, "sequenceDiagram")
	for _, node := range l.Stage.Nodes {
		if id := l.participant(node.Name); id == node.Name {
			fmt.Fprintln(w, "  participant", id)
		} else {
			fmt.Fprintln(w, "  participant", id, "as", mermaidText(node.Name))
		}
	}
	end := len(l.Steps)
	if len(l.Breaches) > 0 {
		end = min(end, max(l.Breaches[0].Step, maxDiagramSteps))
	}
	start := max(0, end-maxDiagramSteps)
	leftOut := func(from, to int) {
		if nodes := l.Stage.Nodes; from <= to && len(nodes) > 0 {
			first, last := l.participant(nodes[0].Name), l.participant(nodes[len(nodes)-1].Name)
			fmt.Fprintf(w, "  Note over %s,%s: steps %d to %d are left out\n", first, last, from, to)
		}
	}
	leftOut(1, start)
	for number := start + 1; number <= end; number++ {
		mermaidStep(w, l, number)
	}
	leftOut(end+1, len(l.Steps))
}

func mermaidStep(w io.Writer, l Listing, number int) {
	step := l.Steps[number-1]
	to := l.participant(step.To)
	text := fmt.Sprintf("%d. %s", number, step.what())
	var band string
	if when := step.when(); when != "" {
		text += " at " + when
	}
	if l.raced(number) {
		text += " (raced)"
		band = racedBand
	}
	did := step.Did
	if letters := []rune(did); len(letters) > longestDid {
		did = string(letters[:longestDid]) + "..."
	}
	notes := wrapped(did, noteWidth)
	if step.Returns != "" {
		notes = append(notes, wrapped("returns "+step.Returns, noteWidth)...)
	}
	for _, message := range step.Resent {
		notes = append(notes, "sends "+message+" again")
	}
	for _, property := range l.breaksAt(number) {
		notes = append(notes, "BREAKS "+property)
		band = brokenBand
	}

	if band != "" {
		fmt.Fprintln(w, "  rect", band)
		defer fmt.Fprintln(w, "  end")
	}
	if step.From == "" {
		notes = slices.Insert(notes, 0, text)
	} else {
		fmt.Fprintf(w, "  %s%s%s: %s\n", l.participant(step.From), arrow(step), to, mermaidText(text))
	}
	for i, note := range notes {
		notes[i] = mermaidText(note)
	}
	if notes != nil {
		fmt.Fprintf(w, "  Note over %s: %s\n", to, strings.Join(notes, "<br>"))
	}
}

func arrow(step Step) string {
	switch step.Kind {
	case sim.Duplicate.String():
		return "-->>"
	case sim.Drop.String(), sim.Lose.String():
		return "--x"
	}
	return "->>"
}

// wrapped breaks a text into lines between its words.
func wrapped(text string, width int) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

var (
	plainName       = regexp.MustCompile(`^[a-z][a-z0-9]*$`)
	mermaidKeywords = strings.Fields(`activate actor alt and as autonumber box break create critical deactivate destroy details
		else end left link links loop note off opt option over par participant properties rect right sequencediagram title`)
)

// participant is a node's name if Mermaid cannot take it for syntax, and otherwise a stand-in.
func (l Listing) participant(node string) string {
	if plainName.MatchString(node) && !slices.Contains(mermaidKeywords, node) {
		return node
	}
	return fmt.Sprint("N", 1+slices.IndexFunc(l.Stage.Nodes, func(n Node) bool { return n.Name == node }))
}

// mermaidText writes as an entity code all that Mermaid, its HTML or the Markdown around it might act on.
func mermaidText(text string) string {
	var safe strings.Builder
	for _, r := range fmt.Sprintf("%.120s", Printable(text)) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" (),.-", r) {
			safe.WriteRune(r)
		} else {
			fmt.Fprintf(&safe, "#%d;", r)
		}
	}
	return safe.String()
}
