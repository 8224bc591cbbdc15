package reports

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// maxDiagramSteps keeps a diagram readable, and far below the 50,000 characters at which Mermaid refuses it.
const maxDiagramSteps = 100

// The bands are see-through, to suit a light page and a dark one.
const (
	brokenBand = "rgba(220, 50, 50, 0.2)"
	racedBand  = "rgba(240, 170, 0, 0.2)"
)

var participants = []string{fence.Planner, fence.Lane, fence.Server, fence.Log}

// mermaid writes a listing as a sequence diagram. Of a long one it has the steps that lead to the first breach.
func mermaid(w io.Writer, l Listing) {
	fmt.Fprintln(w, "sequenceDiagram")
	for _, node := range participants {
		fmt.Fprintln(w, "  participant", node)
	}
	end := len(l.Steps)
	if len(l.Breaches) > 0 {
		end = min(end, max(l.Breaches[0].Step, maxDiagramSteps))
	}
	start := max(0, end-maxDiagramSteps)
	leftOut := func(from, to int) {
		if from <= to {
			fmt.Fprintf(w, "  Note over planner,log: steps %d to %d are left out\n", from, to)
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
	to, text, band := participant(step.To), fmt.Sprintf("%d. %s", number, step.what()), ""
	if when := step.when(); when != "" {
		text += " at " + when
	}
	if l.raced(number) {
		text, band = text+" (raced)", racedBand
	}
	var notes []string
	if step.Returns != "" {
		result, why, explained := strings.Cut(step.Returns, " (")
		if notes = append(notes, "returns "+result); explained {
			notes = slices.AppendSeq(notes, strings.SplitAfterSeq("("+why, ", "))
		}
	}
	for _, breach := range l.Breaches {
		if breach.Step == number {
			notes, band = append(notes, "BREAKS "+breach.Property), brokenBand
		}
	}

	if band != "" {
		fmt.Fprintln(w, "  rect", band)
		defer fmt.Fprintln(w, "  end")
	}
	if step.From == "" {
		notes = slices.Insert(notes, 0, text)
	} else {
		fmt.Fprintf(w, "  %s%s%s: %s\n", participant(step.From), arrow(step), to, mermaidText(text))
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
	case sim.Drop.String():
		return "--x"
	}
	return "->>"
}

// participant lets no name into the diagram's syntax but ours, whatever a merged file says.
func participant(node string) string {
	if slices.Contains(participants, node) {
		return node
	}
	return "other"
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
