package jsonl

import (
	"bytes"
	"errors"
	"iter"

	"github.com/go-faster/jx"
)

// A Value is a string, a number, true or false somewhere in a line.
type Value struct {
	// Key has dots between the keys of nested objects, as in "job.id". The items of a list share its key.
	Key string
	// Text has no quotes, and no blanks around it.
	Text []byte
}

const (
	// valueDepth is how deep Values looks.
	valueDepth = 16
	// longestKey is where a key is cut, since each value below it gets a copy.
	longestKey = 256
)

var errNoMore = errors.New("no more values are wanted")

// Values gives the values of a line of JSON in their order, up to its first fault. It serves to
// say what is in a line whose keys are not known beforehand.
func Values(line []byte) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		_ = walk(jx.DecodeBytes(line), "", 0, yield)
	}
}

func walk(decoder *jx.Decoder, key string, depth int, yield func(Value) bool) error {
	switch kind := decoder.Next(); {
	case depth > valueDepth:
		return decoder.Skip()
	case kind == jx.Array:
		return decoder.Arr(func(decoder *jx.Decoder) error { return walk(decoder, key, depth+1, yield) })
	case kind == jx.Object:
		return decoder.Obj(func(decoder *jx.Decoder, inner string) error {
			if key != "" {
				inner = key + "." + inner
			}
			return walk(decoder, inner[:min(len(inner), longestKey)], depth+1, yield)
		})
	}
	raw, err := decoder.Raw()
	text, ok := unquote(raw)
	if ok && !yield(Value{key, bytes.TrimSpace(text)}) {
		return errNoMore
	}
	return err
}
