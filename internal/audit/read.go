package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/fencesim/fencesim/internal/input/jsonl"
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
)

// A reader turns the lines of a history's sources into records.
type reader struct {
	Options
	files   []string
	clock   clock
	ignored ignoreList
	// firstCall decides whether all calls have times.
	firstCall position
	allTimed  bool
	calls     int64
	// suspected holds the kinds of suspicion that were reported.
	suspected []string
	// textIsMapped says that the mapping has made a call of plain text. textFailure is its first failure on such text.
	textIsMapped bool
	textFailure  verdict.Gap

	lines *jsonl.Reader
	file  position
	// line is the current one as the log has it, before any mapping.
	line []byte
	record
	batch batch
}

// read adds the records of one source. It returns an error only if the audit cannot go on to the next.
func (r *reader) read(index int, source io.Reader) error {
	r.lines = jsonl.NewReader(r.files[index], source, fieldKeys...)
	r.file = position(index) << lineBits
	callsBefore := r.calls
	err := r.takeLines()
	switch {
	case errors.Is(err, jsonl.ErrCutOff):
		// Every log ends somewhere, so the violations before its end stand as they are.
		r.add(record{skipped: "cut off", gap: verdict.Gap(err.Error() + ", and may have been a call")})
	case errors.Is(err, errDamaged):
		r.add(record{noLine: true, unread: true, gap: verdict.Gap(err.Error())})
	case err != nil:
		return err
	case r.calls == callsBefore:
		r.add(record{noLine: true, gap: verdict.Gap(r.files[index] + ": no line was understood as an open, a label, a seal or a read")})
	}
	return nil
}

func (r *reader) takeLines() error {
	for {
		r.line = r.lines.NextLine()
		object := r.line != nil && isObject(r.line)
		switch {
		case r.line == nil || object && !r.lines.Parse(r.line):
			return r.lines.Err()
		case r.mapping != nil:
			if err := r.takeMapped(r.line); err != nil {
				return err
			}
		case object:
			r.takeObject(r.line)
		default:
			r.takeText(r.line)
		}
	}
}

// isObject reports whether a line starts as a JSON object does, which "{main} started" does not.
func isObject(line []byte) bool {
	if line[0] != '{' {
		return false
	}
	rest := bytes.TrimLeft(line[1:], " \t")
	return len(rest) == 0 || rest[0] == '"' || rest[0] == '}'
}

// declinedKind is the kind of a skipped seal that the contract allows to decline.
const declinedKind = "declined seal"

// takeObject takes the object whose fields were just parsed.
func (r *reader) takeObject(line []byte) {
	word := r.lines.Optional(opField)
	found := wordIndex(word, opWords)
	r.record = record{call: call{class: class{op: op(found)}, position: r.position()}}
	switch {
	case r.op == opSeal && r.Contract.Seal == fence.SealMayDecline && r.isDeclined():
		r.skip(declinedKind) // It is allowed in every state, and changes none.
		return
	case found >= 0 && r.isCall(r.op):
		r.calls++
		r.parseName()
		r.parseOutcome(line)
		r.parseTimes()
	case r.op == opRestart && r.restart():
	default:
		r.takeOther(line, word)
		return
	}
	if r.lines.Err() == nil {
		r.batch.records = append(r.batch.records, r.record)
	}
}

func (r *reader) position() position { return r.file | position(r.lines.Line()) }

func (r *reader) add(next record) {
	next.position = r.position()
	r.batch.records = append(r.batch.records, next)
}

// skip accounts for a line of some other event.
func (r *reader) skip(kind string) { r.add(record{skipped: kind}) }

// passOver accounts for a line that may have been a call. The suspicion is worded only if it may be reported.
func (r *reader) passOver(line []byte, kind string, word func() suspicion) {
	switch {
	case r.isIgnored(line):
		r.skip(ignoredKind)
	case len(r.suspected) == kindsNamed:
		r.add(record{skipped: kind, unread: true})
	default:
		r.add(record{skipped: kind, unread: true, gap: r.firstOfKind(word())})
	}
}

// refuse ends the audit at a line that certainly is a call in the wrong form, as the rest will be too.
func (r *reader) refuse(line []byte, why string) {
	if r.isIgnored(line) {
		r.skip(ignoredKind)
		return
	}
	r.lines.Failf("%s", why)
}

// isIgnored tries the user's patterns on a line both as it was mapped and as the log has it.
func (r *reader) isIgnored(line []byte) bool {
	return r.ignored.hasLine(line) || r.mapping != nil && r.ignored.hasAnyValue(r.line)
}

// firstOfKind gives the gap for a suspicion, or none if enough like it were reported. One is enough to prevent a pass.
func (r *reader) firstOfKind(s suspicion) verdict.Gap {
	if len(r.suspected) == kindsNamed || slices.Contains(r.suspected, s.kind) {
		return ""
	}
	r.suspected = append(r.suspected, s.kind)
	return r.gapHere(s)
}

func (r *reader) gapHere(s suspicion) verdict.Gap {
	return verdict.Gap(fmt.Sprintf("%s:%d: %s", r.files[r.file.file()], r.lines.Line(), s.why))
}
