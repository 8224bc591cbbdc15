// Package jsonl reads files and live streams that hold one JSON object a line.
package jsonl

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-faster/jx"

	"github.com/fencesim/fencesim/internal/input"
)

// MaxLine is the most bytes that a line may have.
const MaxLine = 16 << 20

const bufferSize = 64 << 10

// ErrCutOff is wrapped by the error for a last line that stops in the middle of its object, as
// when the writer was killed. Every line before it was read.
var ErrCutOff = errors.New("the last line is cut off")

// A Reader picks the fields that its caller knows out of each line, and ignores the others.
// A field is named by its index among the keys given to NewReader.
//
// The first fault, in a line or in a field that was asked for, is kept: Err gives it and Next stops.
type Reader struct {
	name    string
	stream  *bufio.Reader
	long    []byte // a line that outgrew the stream's buffer
	line    int
	decoder jx.Decoder
	fields  []field
	err     error
}

type field struct {
	key   string
	value []byte // raw JSON, or nil if the line has none
	exact bool   // the line spells the key in the same letter case
	twice bool   // the line gives it two values, which is a fault only if the caller asks for it
}

// NewReader reads a stream whose name is used in messages. Keys match in any letter case.
func NewReader(name string, stream io.Reader, keys ...string) *Reader {
	text := input.Text(bufio.NewReaderSize(stream, bufferSize))
	r := &Reader{name: name, stream: bufio.NewReaderSize(text, bufferSize)}
	for _, key := range keys {
		r.fields = append(r.fields, field{key: key})
	}
	return r
}

// Next moves to the next line that is not blank, as soon as that line is complete.
// Bytes that were returned for the line before are then no longer valid.
func (r *Reader) Next() bool {
	line := r.NextLine()
	return line != nil && r.Parse(line)
}

// Parse makes the fields those of the line that NextLine gave. It is a fault if that is not one JSON object.
func (r *Reader) Parse(line []byte) bool {
	if !r.TryParse(line) {
		r.explain(line)
	}
	return r.err == nil
}

// Line is the number of the current line, from 1.
func (r *Reader) Line() int { return r.line }

// Err is the first fault, with its file and line. The end of the stream is none.
func (r *Reader) Err() error { return r.err }

// Failf records a fault of the current line, unless there is one already.
func (r *Reader) Failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%s:%d: %w", r.name, r.line, fmt.Errorf(format, args...))
	}
}

// NextLine is Next for a caller that expects other lines than objects. It gives the line unparsed,
// or nil at the end of the stream and after a fault.
func (r *Reader) NextLine() []byte {
	for r.err == nil {
		r.line++
		line, err := r.stream.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			line, err = r.finishLong(line)
		}
		// Files that were joined have a byte order mark in the middle.
		text := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
		switch {
		case len(line) > MaxLine:
			r.Failf("the line is longer than the limit of %d MiB", MaxLine>>20)
		case err != nil && !errors.Is(err, io.EOF):
			r.err = input.FileError(r.name, err)
		case len(text) > 0:
			return text
		case err != nil:
			return nil
		}
	}
	return nil
}

func (r *Reader) finishLong(start []byte) ([]byte, error) {
	r.long = append(r.long[:0], start...)
	for {
		more, err := r.stream.ReadSlice('\n')
		r.long = append(r.long, more...)
		if !errors.Is(err, bufio.ErrBufferFull) || len(r.long) > MaxLine {
			return r.long, err
		}
	}
}

// TryParse makes the fields those of any text, and reports whether that is one JSON object.
func (r *Reader) TryParse(line []byte) bool {
	for i := range r.fields {
		r.fields[i].value = nil
		r.fields[i].twice = false
	}
	r.decoder.ResetBytes(line)
	err := r.decoder.ObjBytes(func(decoder *jx.Decoder, key []byte) error {
		value, err := decoder.Raw()
		if err == nil {
			r.keep(key, value)
		}
		return err
	})
	if err != nil {
		return false
	}
	return r.decoder.Skip() == io.EOF //nolint:errorlint // a wrapped one comes from inside a second value
}

// keep notes a value if its key is known. The exact spelling wins over one in another letter case.
func (r *Reader) keep(key, value []byte) {
	for i := range r.fields {
		f := &r.fields[i]
		if len(key) != len(f.key) || key[0]|' ' != f.key[0]|' ' {
			continue
		}
		exact := string(key) == f.key
		switch {
		case !exact && !strings.EqualFold(string(key), f.key):
			continue
		case f.value == nil || exact && !f.exact:
			f.value = value
			f.exact = exact
			f.twice = false
		case exact == f.exact && !bytes.Equal(value, f.value):
			f.twice = true
		}
		return
	}
}

// explain records why a line is not an object. The standard parser words that better than the fast one.
func (r *Reader) explain(line []byte) {
	const rule = "each line must hold one whole JSON object"
	// A crash can leave zeros at the end of a file, or half a character.
	whole := bytes.TrimRight(line, "\x00\uFFFD")
	err := json.NewDecoder(bytes.NewReader(whole)).Decode(new(json.RawMessage))
	switch number := r.line; {
	case line[0] != '{':
		r.Failf("%s, and this one starts with %q", rule, excerpt(line))
	case err == nil:
		r.Failf("%s, and this one goes on after it", rule)
	case !errors.Is(err, io.ErrUnexpectedEOF):
		r.Failf("not valid JSON: %v", err)
	case r.NextLine() == nil:
		r.line = number
		r.Failf("%w", ErrCutOff)
	default:
		r.line = number
		r.Failf("%s, and this one stops in the middle", rule)
	}
}

func excerpt(text []byte) string {
	const most = 40
	if len(text) > most {
		return strings.ToValidUTF8(string(text[:most]), "") + "…"
	}
	return string(text)
}
