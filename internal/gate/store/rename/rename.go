// Package rename makes states equal that differ only in the ids that they happened to draw, and in
// the fractions of a second at which things happened.
//
// It works on plain text, so an id is found wherever it stands: in a foreign key, inside JSON, in the
// name of a Redis key, in a statement or in a reply. Ids are renamed one to one, which keeps what was
// equal equal and what was different different. A time is named by its distance from the clock's start.
// Two things are lost: the order among ids, and that among the times of one second. Code that decides
// by these makes two merged states behave differently, which is what the spot checks look for.
//
// Only a value that differs from run to run may be renamed, since code can tell one constant from
// another. Calibrate finds the constants, and a value that turns out to be one later is a Gap.
package rename

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"strings"
	"time"
)

// Names renames for one running copy of a gate. It is not safe for concurrent use.
type Names struct {
	// start is where the gate's clock begins, and made what the real clock showed at New.
	start, made time.Time
	// unsteady says that some times never repeat. All then get one name, so that the search can still find faults.
	unsteady bool
	// constants has a lasting name for each value that looks random but is the same in every run.
	constants map[string]string
	// shapes has the kinds of token that Calibrate saw differ between two runs.
	shapes shapes

	// run counts the resets, and drawnIn has the run in which each random value appeared, by its hash.
	run     int
	drawnIn map[uint64]int
	seed    maphash.Seed
	gap     string
}

// maxRemembered bounds the memory for drawn values. A constant recurs long before it is forgotten.
const maxRemembered = 1 << 20

// New returns Names that know UUIDs, the serial ids from FirstSerial, and the times of a clock that
// begins at start. The real clock must not come near that while they are in use.
func New(start time.Time) *Names {
	return &Names{start: start, made: time.Now(), drawnIn: map[uint64]int{}, seed: maphash.MakeSeed()}
}

// Reset says that the gate was reset, so that no random value from before can appear again, except
// those in the facts that were restored.
func (n *Names) Reset(restored ...string) {
	n.run++
	for _, text := range restored {
		for _, id := range n.parse(text).ids {
			n.drawnIn[maphash.String(n.seed, id.text)] = n.run
		}
	}
}

// Gap returns why a pass cannot be trusted after what has been renamed so far, or "" if it can.
func (n *Names) Gap() string { return n.gap }

// Mask hides the ids and times in a text, as in `{"id":"<uuid>","until":<time+30s>}`. It does not tell two
// ids apart, so it serves readers, and never stands for a whole state.
func (n *Names) Mask(text string) string {
	return n.parse(text).fill(func(v value) string { return "<" + v.kind.word + ">" })
}

// Facts cuts the ids out of texts that this run has made, and names their times.
func (n *Names) Facts(texts ...string) []Fact {
	facts := make([]Fact, len(texts))
	for i, text := range texts {
		facts[i] = n.parse(text)
		for _, id := range facts[i].ids {
			n.drawn(id)
		}
	}
	return facts
}

// parse cuts the ids out of a text, and writes over its times and its constants.
func (n *Names) parse(text string) (f Fact) {
	var piece string
	done := 0
	for found := range n.scan(text) {
		piece += text[done:found.start]
		done = found.end
		switch name := n.constants[found.text]; {
		case name != "":
			piece += name
		case found.isTime():
			piece += "<" + found.kind.word + ">"
			n.checkClock(found, text)
		default:
			f.pieces = append(f.pieces, piece)
			f.ids = append(f.ids, found.value)
			piece = ""
		}
	}
	f.pieces = append(f.pieces, piece+text[done:])
	return f
}

// checkClock notes a time that comes from a clock which stands outside the check.
func (n *Names) checkClock(found match, text string) {
	if n.gap == "" && strings.HasSuffix(found.kind.word, byRealClock) {
		n.gap = fmt.Sprintf("a time comes from the real clock, which fencesim cannot move, so what depends on it is not covered; "+
			"take it from now() or from the language's own clock: %.200s", text[:found.start]+"<here>")
	}
}

// drawn notes that a value is being treated as random, which it is not if an earlier run had it too.
func (n *Names) drawn(v value) {
	if !v.kind.unique {
		return
	}
	hash := maphash.String(n.seed, v.text)
	if run, seen := n.drawnIn[hash]; seen && run != n.run {
		n.gap = cmp.Or(n.gap, fmt.Sprintf("the %s %s was taken to be random, but it came again after a reset, "+
			"so states that differ may have been merged", v.kind.word, v.text))
	}
	if len(n.drawnIn) >= maxRemembered {
		clear(n.drawnIn)
	}
	n.drawnIn[hash] = n.run
}
