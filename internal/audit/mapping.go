package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// maxMapped is the most values that a mapping may give for one line. It ends a program that would give them for ever.
const maxMapped = 100_000

// A mapping gives the lines that stand for one line of a log. With an error, it gives those that came before it.
type mapping func(line []byte) ([][]byte, error)

// compileMapping makes a mapping of a jq program, which can read neither files nor the environment.
//
// The program is given a line's JSON object or list, or else its text as a string. A string that it
// gives is taken as the text of lines, so ".log" unwraps Docker's JSON.
func compileMapping(ctx context.Context, program string) (mapping, error) {
	query, err := gojq.Parse(program)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		line := 1 + strings.Count(program[:min(syntax.Offset, len(program))], "\n")
		return nil, fmt.Errorf("the mapping is no jq program: %w on line %d", err, line)
	}
	if err != nil {
		return nil, fmt.Errorf("the mapping is no jq program: %w", err)
	}
	code, err := gojq.Compile(query)
	if err != nil {
		return nil, fmt.Errorf("the mapping is no jq program: %w", err)
	}
	return func(line []byte) (lines [][]byte, err error) {
		values := code.RunWithContext(ctx, valueOf(line))
		for range maxMapped + 1 {
			value, more := values.Next()
			if ctx.Err() != nil {
				return nil, stoppedBy(ctx)
			}
			if !more {
				return lines, nil
			}
			switch value := value.(type) {
			case nil:
			case error:
				return lines, value
			case string:
				lines = append(lines, bytes.Split([]byte(value), []byte("\n"))...)
			default:
				text, _ := gojq.Marshal(value) // it takes whatever a program can give
				lines = append(lines, text)
			}
		}
		return nil, fmt.Errorf("it gives more values than the limit of %d", maxMapped)
	}, nil
}

func valueOf(line []byte) any {
	if !isObject(line) && (line[0] != '[' || !json.Valid(line)) {
		return string(line)
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.UseNumber()        // long ids and nanoseconds do not fit a float64
	_ = decoder.Decode(&value) // the line is known to be valid
	return value
}

// takeMapped takes what the mapping makes of a line. The line itself is checked too if it gave no call,
// because a mapping can drop a call by mistake as easily as on purpose.
func (r *reader) takeMapped(line []byte) error {
	mapped, err := r.mapping(line)
	if errors.Is(err, errStopped) {
		return err
	}
	before := len(r.batch.records)
	for _, inner := range mapped {
		r.takeInner(bytes.TrimSpace(inner))
	}
	accounted := slices.ContainsFunc(r.batch.records[before:], func(taken record) bool {
		return taken.skipped == "" || taken.skipped == ignoredKind || taken.skipped == declinedKind || taken.unread
	})
	plain := !bytes.Contains(line, []byte(`{"`))
	if plain && accounted {
		r.mapsText()
	}

	var why suspicion
	switch {
	case err != nil && (!plain || r.textIsMapped):
		why = mappingFailed(err)
	case accounted:
		return nil
	case isBinary(line):
		why = binaryData
	case namesGeneration(line):
		why = suspicion{"dropped", "the line names an attempt and a generation, but the mapping gives no call for it" + ignoreHint(line)}
	default:
		if err != nil && r.textFailure == "" && !r.isIgnored(line) {
			r.textFailure = r.gapHere(mappingFailed(err))
		}
		if len(r.batch.records) == before {
			r.skip(unmappedKind)
		}
		return nil
	}
	if !accounted {
		r.batch.records = r.batch.records[:before] // so that the line is counted once
	}
	r.passOver(line, unmappedKind, func() suspicion { return why })
	return nil
}

// unmappedKind is the kind of a skipped line for which the mapping gave nothing.
const unmappedKind = "not mapped"

func mappingFailed(err error) suspicion {
	return suspicion{"mapping", fmt.Sprintf("the mapping fails on this line (%.200s)", err)}
}

// mapsText notes that plain text can be a call. A program for objects fails on every line of plain text,
// and that is no loss. It is one once the program proves to be for text too, also for the lines before.
func (r *reader) mapsText() {
	if !r.textIsMapped && r.textFailure != "" {
		r.add(record{noLine: true, unread: true, gap: r.textFailure})
	}
	r.textIsMapped = true
}

func (r *reader) takeInner(line []byte) {
	switch {
	case len(line) == 0:
	case !isObject(line):
		r.takeText(line)
	case r.lines.TryParse(line):
		r.takeObject(line)
	default:
		r.passOver(line, "not JSON", func() suspicion {
			return suspicion{"broken", "the mapping gives a broken JSON object for this line"}
		})
	}
}
