package jsonl

import (
	"bytes"
	"math"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/fencesim/fencesim/internal/input"
)

// Has reports whether the line gives the field. A null is as good as nothing.
// The methods that return a value record a fault if the field is missing or of the wrong kind.
func (r *Reader) Has(field int) bool {
	value := r.value(field)
	return value != nil && value[0] != 'n'
}

func (r *Reader) value(field int) []byte {
	f := &r.fields[field]
	if f.twice {
		r.failTwice(f)
	}
	return f.value
}

// failTwice stands apart so that value is small enough to be inlined.
func (r *Reader) failTwice(f *field) { r.Failf("%s is given twice, with different values", f.key) }

// Raw returns a field as the JSON that the line has, or nil.
func (r *Reader) Raw(field int) []byte {
	if !r.Has(field) {
		r.Failf("%s is missing", r.fields[field].key)
		return nil
	}
	return r.fields[field].value
}

// Text returns a string, or a number, true or false as it is written.
func (r *Reader) Text(field int) []byte { return r.scalar(field, "text") }

// Optional returns a field's text without blanks around it. It is empty, and no fault, if there is no such text.
func (r *Reader) Optional(field int) []byte {
	text, _ := unquote(r.value(field))
	return bytes.TrimSpace(text)
}

// Int returns a whole number, which may be quoted or written as 3.0.
func (r *Reader) Int(field int) int64 {
	const kind = "a whole number"
	text := bytes.TrimSpace(r.scalar(field, kind))
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return n
	}
	x, err := strconv.ParseFloat(string(text), 64)
	if err != nil || x != math.Trunc(x) || math.Abs(x) >= 1<<53 {
		r.mismatch(field, kind)
		return 0
	}
	return int64(x)
}

// Float returns a finite number, which may be quoted.
func (r *Reader) Float(field int) float64 {
	const kind = "a number"
	x, err := strconv.ParseFloat(string(bytes.TrimSpace(r.scalar(field, kind))), 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		r.mismatch(field, kind)
		return 0
	}
	return x
}

// Bool returns true or false, which may be quoted.
func (r *Reader) Bool(field int) bool { return r.Word(field, []string{"false", "true"}) == 1 }

// Word returns the index of a field's text among words, whatever its letter case and blanks.
func (r *Reader) Word(field int, words []string) int {
	text := r.Text(field)
	for i, word := range words {
		if string(text) == word {
			return i
		}
	}
	i, err := input.Choose(r.fields[field].key, string(text), words)
	if err != nil {
		r.Failf("%w", err)
	}
	return i
}

// Texts appends the items of a list of texts to items.
func (r *Reader) Texts(field int, items [][]byte) [][]byte {
	r.decoder.ResetBytes(r.Raw(field))
	err := r.decoder.Arr(func(decoder *jx.Decoder) error {
		decoder.Next() // past the blanks
		value, err := decoder.Raw()
		text, ok := unquote(value)
		if !ok {
			return strconv.ErrSyntax
		}
		items = append(items, text)
		return err
	})
	if err != nil {
		r.mismatch(field, "a list of texts")
	}
	return items
}

func (r *Reader) scalar(field int, kind string) []byte {
	text, ok := unquote(r.Raw(field))
	if !ok {
		r.mismatch(field, kind)
	}
	return text
}

func (r *Reader) mismatch(field int, kind string) {
	r.Failf("%s must be %s, not %s", r.fields[field].key, kind, excerpt(r.fields[field].value))
}

// unquote allocates only for a string with escapes.
func unquote(value []byte) (text []byte, ok bool) {
	switch {
	case len(value) == 0 || value[0] == '{' || value[0] == '[' || value[0] == 'n':
		return nil, false
	case value[0] != '"':
		return value, true
	case bytes.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1], true
	}
	text, err := jx.DecodeBytes(value).StrBytes()
	return text, err == nil
}
