package audit

import (
	"bytes"
	"hash/maphash"
	"math"
	"slices"
	"strconv"

	"github.com/fencesim/fencesim/internal/input/jsonl"
	"github.com/fencesim/fencesim/model/fence"
)

// The limits on the bytes of an attempt's and a generation's id.
const (
	maxAttempt    = 4096
	maxGeneration = 255
)

const (
	opField = iota
	attemptField
	generationField
	timeField
	endField
	labelField
	resultField
	authsField
	hashField
	idField
	statusField
	unknownField
	truthField
	nodeField
	compensationsField
	byField
	declinedField
)

var fieldKeys = []string{
	"op", "attempt", "generation", "time", "end", "label", "result", "auths", "hash", "id", "status", "unknown", "truth", "node", "compensations", "by", "declined",
}

// A name is an attempt's id, a generation's, and one byte with the length of the latter.
type name []byte

func (n name) split() (attempt, generation string) {
	end := len(n) - 1
	start := end - int(n[end])
	return string(n[:start]), string(n[start:end])
}

// seed makes the hashes of one process agree.
var seed = maphash.MakeSeed()

// isCall reports whether the current object is meant as a call with this op. Files and sockets are opened and read too.
func (r *reader) isCall(o op) bool {
	return o == opLabel || o == opSeal || (o == opOpen || o == opRead) && (r.lines.Has(attemptField) || r.lines.Has(generationField))
}

// isDeclined reports whether the current seal says that it changed nothing.
func (r *reader) isDeclined() bool {
	return r.given(declinedField) && r.lines.Bool(declinedField) || wordIndex(r.lines.Optional(resultField), []string{fence.Refusal}) == 0
}

func wordIndex(text []byte, words []string) int {
	return slices.IndexFunc(words, func(word string) bool {
		return len(text) == len(word) && (string(text) == word || bytes.EqualFold(text, []byte(word)))
	})
}

// restart reports whether the line names one of the four nodes.
func (r *reader) restart() bool {
	node := wordIndex(r.lines.Optional(nodeField), []string{"lane", "planner", "server", "log"})
	r.byLane = node == 0
	return node >= 0
}

// parseName reads the ids. Their letter case counts, but a generation's leading zeros do not.
func (r *reader) parseName() {
	attempt := r.identifier(attemptField, maxAttempt)
	generation := r.identifier(generationField, maxGeneration)
	if len(generation) > 1 && generation[0] == '0' {
		if number, err := strconv.ParseUint(string(generation), 10, 64); err == nil {
			generation = strconv.AppendUint(nil, number, 10)
		}
	}
	start := len(r.batch.names)
	r.batch.names = append(append(append(r.batch.names, attempt...), generation...), byte(len(generation)))
	r.name = r.batch.names[start:]
	r.key = maphash.Bytes(seed, r.name)
}

// identifier gives 17, "17" and 17.0 one spelling.
func (r *reader) identifier(field, limit int) []byte {
	text := bytes.TrimSpace(r.lines.Text(field))
	switch {
	case len(text) == 0:
		r.lines.Failf("%s is empty", fieldKeys[field])
	case len(text) > limit:
		r.lines.Failf("%s is longer than the limit of %d bytes", fieldKeys[field], limit)
	case text[len(text)-1] == '0' && (field == generationField || r.lines.Raw(field)[0] != '"'):
		return bytes.TrimSuffix(text, []byte(".0"))
	}
	return text
}

func (r *reader) given(field int) bool {
	return r.lines.Has(field) && len(bytes.TrimSpace(r.lines.Text(field))) > 0
}

func (r *reader) parseOutcome(line []byte) {
	c := &r.call
	lines := r.lines
	if c.op == opOpen || c.op == opLabel {
		c.hash = r.hash()
	}
	if c.op == opLabel {
		r.parseLabel()
	}
	c.byLane = c.op == opSeal && wordIndex(lines.Optional(byField), []string{"lane"}) == 0
	switch {
	case r.given(unknownField) && lines.Bool(unknownField):
	case c.op == opLabel && r.given(resultField):
		c.outcome = accepted + outcome(lines.Word(resultField, resultWords))
	case c.op == opSeal && r.isDeclined():
		c.outcome = declined
	case c.op == opSeal && r.given(authsField):
		c.outcome = counted
		c.auths = r.count(authsField)
	case c.op == opRead:
		c.outcome = readAbsent + outcome(lines.Word(statusField, statusWords))
		if c.outcome != readAbsent || r.given(authsField) {
			c.auths = r.count(authsField)
		}
		if r.given(compensationsField) {
			r.compensates = true
			c.compensatedAgain = r.count(compensationsField) > 1
		}
	case c.op == opLabel:
		r.suspectOutcome(line)
	case c.op == opSeal:
		c.outcome = done
		r.suspectOutcome(line)
	default:
		c.outcome = done
	}
}

func (r *reader) parseLabel() {
	c := &r.call
	c.answer = yes + answer(r.lines.Word(labelField, answerWords))
	if r.given(idField) {
		c.id = (maphash.Bytes(seed, r.identifier(idField, jsonl.MaxLine)) + r.key*0x9E3779B97F4A7C15) | 1
	}
	// A truth never moves the verdict, so one that cannot be read is no fault.
	if truth := r.lines.Optional(truthField); len(truth) > 0 {
		c.truth = truthIn(truth)
	}
}

func truthIn(text []byte) answer {
	i := wordIndex(text, []string{"yes", "no", "unknown", "true", "false"})
	if i < 0 {
		return unreadable
	}
	return [...]answer{yes, no, unsure, yes, no}[i]
}

func (r *reader) hash() uint32 {
	if !r.given(hashField) {
		return 0
	}
	text := r.identifier(hashField, jsonl.MaxLine)
	if slices.ContainsFunc(text, func(b byte) bool { return 'A' <= b && b <= 'Z' }) {
		text = bytes.ToLower(text)
	}
	return max(uint32(maphash.Bytes(seed, text)), 1)
}

func (r *reader) count(field int) int32 {
	count := r.lines.Int(field)
	if count < 0 || count > math.MaxInt32 {
		r.lines.Failf("%s must be a count, not %d", fieldKeys[field], count)
		return 0
	}
	return int32(count)
}

func (r *reader) parseTimes() {
	c := &r.call
	timed := r.given(timeField)
	r.timed = timed
	if r.firstCall == 0 {
		r.firstCall = c.position
		r.allTimed = timed
	}
	switch {
	case timed != r.allTimed:
		r.lines.Failf("only one of this call and the one at %s:%d has a time; give every call a time, or none", r.files[r.firstCall.file()], r.firstCall.line())
	case timed:
		c.start = r.time(timeField)
	case r.given(endField):
		r.lines.Failf("end is given, but time is missing")
	case r.TombstoneTTL > 0:
		r.lines.Failf("time is missing, so it is not known when design.tombstone-ttl has passed")
	case r.firstCall.file() != c.position.file():
		r.lines.Failf("calls without times are in several files, so their order is unknown; join the files in the right order")
	default:
		c.start = r.calls // and not the line's number, as a mapping can make several calls of one line
	}
	c.end = c.start + r.skewIf(timed)
	switch {
	case c.outcome == unknown:
		c.end = forever
	case timed && r.given(endField):
		c.end = r.time(endField) + r.skewIf(timed)
		if c.end < c.start {
			r.lines.Failf("end is before time; if they come from two clocks, state their difference with --skew")
		}
	}
}

func (r *reader) time(field int) int64 {
	text := r.lines.Text(field)
	nanoseconds, err := r.clock.parse(text)
	if err != nil {
		r.lines.Failf("%s %.40q %w", fieldKeys[field], text, err)
	}
	return nanoseconds
}
