package reports

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	// maxComment is the most characters that GitHub takes in a comment. Counting bytes errs on the safe side.
	maxComment = 65_536
	// reserved is the room for the paragraph that says what was left out.
	reserved = 536
)

// A document is Markdown in pieces, so that a long one can do without those that matter least.
// What is written goes to the piece that was begun last.
type document struct {
	pieces []*piece
}

// A piece is whole blocks of Markdown, or one row of a table.
type piece struct {
	bytes.Buffer
	subject
	// heading is the piece that this one makes no sense without, if any.
	heading *piece
	kept    bool
}

// A subject says what a piece is of. That of the frame, which is always kept, is the zero value.
type subject struct {
	role    role
	result  int
	urgency urgency
}

type role string

const (
	tableRow role = "the rows of"
	details  role = "some or all of the details of"
)

func (d *document) Write(text []byte) (int, error) { return d.pieces[len(d.pieces)-1].Write(text) }

func (d *document) frame() { d.pieces = append(d.pieces, &piece{}) }

func (d *document) rowOf(place int, r Result) {
	d.pieces = append(d.pieces, &piece{subject: subject{tableRow, place, r.urgency()}})
}

func (d *document) detailsOf(place int, r Result) {
	d.pieces = append(d.pieces, &piece{subject: subject{details, place, r.urgency()}})
}

// more begins a further piece of the same details.
func (d *document) more() {
	last := d.pieces[len(d.pieces)-1]
	d.pieces = append(d.pieces, &piece{subject: last.subject, heading: cmp.Or(last.heading, last)})
}

// rank puts first the rows of all that is no plain pass, then the details of what failed or is
// inconclusive, and then the passes.
func (s subject) rank() int {
	switch {
	case s == subject{}:
		return 0
	case s.role == tableRow && s.urgency < passed:
		return 1
	case s.urgency < conditional:
		return 2
	case s.role == tableRow:
		return 3
	}
	return 4
}

// fit writes the most urgent pieces that fit in a comment, in their own order.
func (d *document) fit(w io.Writer) error {
	ranked := slices.SortedStableFunc(slices.Values(d.pieces), func(a, b *piece) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.urgency, b.urgency))
	})
	room := maxComment - reserved
	// Once the room runs out, the rest of it goes to rows, and not to headings with nothing under them.
	full := false
	for _, p := range ranked {
		wanted := p.role != details || !full
		if p.heading != nil {
			wanted = p.heading.kept
		}
		p.kept = wanted && p.Len() <= room
		if p.kept {
			room -= p.Len()
		}
		full = full || !p.kept && room < maxComment/8
	}

	var text bytes.Buffer
	left := map[subject]bool{}
	for _, p := range d.pieces {
		if p.kept {
			text.Write(p.Bytes())
		} else {
			left[p.subject] = true
		}
	}
	if len(left) > 0 {
		fmt.Fprintf(&text, "**Left out**, to stay within GitHub's %s characters: %s. The report that `--out` writes has everything.\n",
			grouped(maxComment), leftOut(left))
	}
	_, err := text.WriteTo(w)
	return err
}

// leftOut counts results, as in "the rows of 200 ok; some or all of the details of 3 failed, 240 ok".
func leftOut(left map[subject]bool) string {
	var phrases []string
	for _, role := range []role{tableRow, details} {
		var count [passed + 1]int
		for s := range left {
			if s.role == role {
				count[s.urgency]++
			}
		}
		var parts []string
		for urgency, word := range [...]string{failed: "failed", undecided: "inconclusive", conditional: "ok with conditions", passed: "ok"} {
			if count[urgency] > 0 {
				parts = append(parts, fmt.Sprint(count[urgency], " ", word))
			}
		}
		if parts != nil {
			phrases = append(phrases, string(role)+" "+strings.Join(parts, ", "))
		}
	}
	return strings.Join(phrases, "; ")
}
