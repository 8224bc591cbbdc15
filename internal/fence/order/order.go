// Package order finds the history behind a few events that a person names, such as "seal, yes".
package order

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/internal/spans"
	"github.com/fencesim/fencesim/model/fence"
)

const (
	maxEvents = 100
	// maxNumber is the limit on the attempt and on the generation that an event names.
	maxNumber = 100
)

var (
	answers = []string{string(fence.Yes), string(fence.No), string(fence.Unknown), string(fence.Misstamped), string(fence.Rogue)}
	verbs   = append([]string{"seal", "open", "classify", "label", "stray", "append", "expire", "flush", "background", "action", "wait", "restart"}, answers...)
	first   = fence.Generation{Attempt: 1, Number: 1}
)

// An Order is the events that a person cares about.
type Order []Event

// An Event is a message that arrives, a step of the log, or a restart.
type Event struct {
	kind   fence.Kind
	gen    fence.Generation // zero for a step of a whole node
	answer fence.Answer     // of a label, and optionally of an append
	node   string           // of a restart
	action string           // in lower case
	span   time.Duration    // of a wait
}

// Parse reads events with commas between.
func Parse(text string) (Order, error) {
	var order Order
	depth := 0
	separates := func(r rune) bool {
		switch r {
		case '(':
			depth++
		case ')':
			depth = max(0, depth-1)
		}
		return depth == 0 && strings.ContainsRune(",;\n", r)
	}
	for typed := range strings.FieldsFuncSeq(text, separates) {
		if strings.TrimSpace(typed) == "" {
			continue
		}
		var event Event
		if err := event.UnmarshalText([]byte(typed)); err != nil {
			return nil, fmt.Errorf("event %d: %w", len(order)+1, err)
		}
		order = append(order, event)
		if len(order) > maxEvents {
			break
		}
	}
	return order, order.Validate()
}

// Validate refuses an order that makes no sense in any scenario.
func (o Order) Validate() error {
	if len(o) == 0 {
		return errors.New(`an order needs at least one event, as in "seal, yes"`)
	}
	if len(o) > maxEvents {
		return fmt.Errorf("the order is longer than the limit of %d events", maxEvents)
	}
	_, err := o.appends()
	return err
}

// appends gives for each label the place of the append that is named for it, or 0.
func (o Order) appends() ([]int, error) {
	appendOf := make([]int, len(o))
	for at, event := range o {
		if event.kind != fence.Append {
			continue
		}
		// It belongs to the latest yes that has none yet, or failing that to the latest label.
		label := -1
		for i, earlier := range o[:at] {
			free := earlier.IsLabel() && earlier.gen == event.gen && appendOf[i] == 0 && (event.answer == "" || event.answer == earlier.answer)
			if free && (label < 0 || earlier.answer == fence.Yes || o[label].answer != fence.Yes) {
				label = i
			}
		}
		if label < 0 {
			return nil, fmt.Errorf("event %d: %q needs a label of its own before it", at+1, event)
		}
		// Equal labels that wait side by side are appended oldest first.
		appendOf[label] = at
		for i := label + 1; i < at; i++ {
			if o[i] == o[label] && appendOf[i] != 0 {
				appendOf[label], appendOf[i] = appendOf[i], at
				label = i
			}
		}
	}
	return appendOf, nil
}

// UnmarshalText is Parse.
func (o *Order) UnmarshalText(text []byte) (err error) {
	*o, err = Parse(string(text))
	return err
}

// MarshalText is String.
func (o Order) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

func (o Order) String() string {
	words := make([]string, len(o))
	for i, event := range o {
		words[i] = event.String()
	}
	return strings.Join(words, ", ")
}

// UnmarshalText reads one event: "seal g2", "restart log", or as a listing has it, "label(g1, no)".
func (e *Event) UnmarshalText(text []byte) error {
	words := strings.FieldsFunc(strings.ToLower(string(text)), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("(),", r) })
	if len(words) == 0 {
		return errors.New("the event is empty")
	}
	if _, err := input.Choose("event", words[0], verbs); err != nil {
		return err
	}
	if slices.Contains(answers, words[0]) {
		words = slices.Insert(words, 0, string(fence.Label))
	}
	*e = Event{kind: fence.Kind(words[0])}
	if e.kind == fence.Wait {
		return e.readSpan(strings.Join(words[1:], " "))
	}
	if err := e.readDetails(words[1:]); err != nil {
		return err
	}
	switch {
	case e.kind == fence.Restart && e.node == "":
		return fmt.Errorf("restart needs a node: %s", strings.Join(fence.Nodes, ", "))
	case e.kind == fence.Act && e.action == "":
		return errors.New(`an action needs its name, as in "action renew"`)
	case e.kind == fence.Label && e.answer == fence.Rogue:
		e.kind, e.answer = fence.RogueSeal, ""
	case e.IsLabel() && e.answer == "":
		e.answer = fence.Yes
	}
	if e.hasGeneration() && e.gen == (fence.Generation{}) {
		e.gen = first
	}
	return nil
}

func (e *Event) readSpan(text string) error {
	span, valid := spans.Parse(text)
	if !valid {
		return errors.New(`a wait needs its length, as in "wait 30s": ` + spans.Expected)
	}
	e.span = span
	return nil
}

func (e *Event) readDetails(words []string) error {
	for _, word := range words {
		gen, isGeneration := parseGeneration(word)
		switch {
		case e.kind == fence.Restart && e.node == "":
			if _, err := input.Choose("node", word, fence.Nodes); err != nil {
				return err
			}
			e.node = word
		case e.kind == fence.Act && e.action == "":
			e.action = word
		case (e.kind == fence.Label || e.kind == fence.Append) && e.answer == "" && slices.Contains(answers, word):
			e.answer = fence.Answer(word)
		case !isGeneration || !e.hasGeneration() || e.gen != fence.Generation{}:
			return fmt.Errorf("unexpected %.60q; put a comma between events, and write a generation as g2 or a2.g1", word)
		case min(gen.Attempt, gen.Number) < 1 || max(gen.Attempt, gen.Number) > maxNumber:
			return fmt.Errorf("%s: an order names attempts and generations from 1 to %d", word, maxNumber)
		default:
			e.gen = gen
		}
	}
	return nil
}

// parseGeneration reads g2, a2 or a2.g1.
func parseGeneration(word string) (fence.Generation, bool) {
	gen := first
	attempt, number, both := strings.Cut(word, ".")
	read := func(word, letter string, into *int) bool {
		digits, ok := strings.CutPrefix(word, letter)
		n, err := strconv.Atoi(digits)
		if !ok || err != nil {
			return false
		}
		*into = n
		return true
	}
	ok := both && read(attempt, "a", &gen.Attempt) && read(number, "g", &gen.Number) ||
		!both && (read(word, "a", &gen.Attempt) || read(word, "g", &gen.Number))
	return gen, ok
}

func (e Event) String() string {
	word := string(e.kind)
	switch {
	case e.kind == fence.Label:
		word = string(e.answer)
	case e.kind == fence.RogueSeal:
		word = string(fence.Rogue)
	case e.kind == fence.Append && e.answer != "":
		word += " " + string(e.answer)
	case e.kind == fence.Restart:
		word += " " + e.node
	case e.kind == fence.Act:
		word += " " + e.action
	case e.kind == fence.Wait:
		word += " " + spans.Text(e.span)
	}
	if !e.hasGeneration() || e.gen == first {
		return word
	}
	return word + " " + fence.Bounds{Attempts: e.gen.Attempt}.GenerationName(e.gen)
}

// IsLabel says that the event is a label call, which returns accept, duplicate or reject.
func (e Event) IsLabel() bool { return e.kind == fence.Label || e.kind == fence.Stray }

func (e Event) hasGeneration() bool {
	return e.kind != fence.Restart && e.kind != fence.Flush && e.kind != fence.Background && e.kind != fence.Wait
}

// answered is what the server must say for the event to happen, if anything.
func (e Event) answered() fence.Answer {
	switch e.kind {
	case fence.Label:
		return e.answer
	case fence.RogueSeal:
		return fence.Rogue
	}
	return ""
}

func (e Event) needsLane() bool { return e.kind == fence.Classify || e.answered() != "" }
