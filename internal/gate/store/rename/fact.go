package rename

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// A kind is a family of ids.
type kind struct {
	word string
	// sequence tells the serial ids of one sequence from those of another.
	sequence int
	// unique says that no value can appear in two runs.
	unique bool
}

// A value is one id. Its text is the same however the id was spelled.
type value struct {
	kind kind
	text string
}

// A Fact is a text with its ids cut out. Each of ids stands between two of the pieces.
type Fact struct {
	pieces []string
	ids    []value
}

// fill puts the text together again, with a name in the place of each id.
func (f Fact) fill(name func(value) string) string {
	if len(f.ids) == 0 {
		return f.pieces[0]
	}
	var text strings.Builder
	for i, id := range f.ids {
		text.WriteString(f.pieces[i])
		text.WriteString(name(id))
	}
	text.WriteString(f.pieces[len(f.ids)])
	return text.String()
}

// Plain is a fact with no id and no time.
func Plain(text string) Fact { return Fact{pieces: []string{text}} }

// Equal says that two facts differ at most in the ticks of their times.
func (f Fact) Equal(other Fact) bool {
	return slices.Equal(f.pieces, other.pieces) && slices.Equal(f.ids, other.ids)
}

// Prefixed puts a text with no id in front of each fact.
func Prefixed(prefix string, facts []Fact) []Fact {
	prefixed := make([]Fact, len(facts))
	for i, f := range facts {
		prefixed[i] = Fact{slices.Clone(f.pieces), f.ids}
		prefixed[i].pieces[0] = prefix + f.pieces[0]
	}
	return prefixed
}

// IDs are those of some facts, in the order in which Number has named them.
type IDs []value

// madeUp counts the ids that no run has drawn.
var madeUp atomic.Int64

// A Translation tells what followed from one state as if it had followed from another.
type Translation map[value]value

// Translate is given the ids of two states for which Number has returned the same text.
func Translate(from, to IDs) Translation {
	t := Translation{}
	for i, id := range from {
		t[id] = to[i]
	}
	return t
}

// Of exchanges the ids in some facts. One that the first state lacked has been drawn since, so it becomes a new one.
func (t Translation) Of(facts []Fact) []Fact {
	if !slices.ContainsFunc(facts, func(f Fact) bool { return f.ids != nil }) {
		return facts
	}
	translated := make([]Fact, len(facts))
	for i, f := range facts {
		translated[i].pieces = f.pieces
		for _, id := range f.ids {
			if _, known := t[id]; !known {
				t[id] = value{id.kind, "#" + strconv.FormatInt(madeUp.Add(1), 10)}
			}
			translated[i].ids = append(translated[i].ids, t[id])
		}
	}
	return translated
}
