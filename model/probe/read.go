package probe

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/fencesim/fencesim/internal/input/jsonl"
)

// MaxRows is the most rows that a file may have.
const MaxRows = 20_000_000

// modelsNamed is how many of a file's model ids are kept: enough to show that it mixes them.
const modelsNamed = 5

const (
	requestIDField = iota
	attemptIndexField
	modelField
	outcomeField
	elapsedField
	payloadKeysField
	requestHashField
	outputHashField
	requestBytesField
	outputFormField
)

var (
	fieldKeys = []string{"request_id", "attempt_index", "model", "outcome", "elapsed_ms", "payload_keys", "request_hash", "output_hash", "request_bytes", "output_form"}
	forms     = []Form{"", JSON, CutOff, NotJSON}
	outcomes  = []string{string(OK), string(Retry), string(GiveUp)}
)

// An attempt is a row as numbers, so that millions are small and cost the collector nothing.
type attempt struct {
	requestHash, outputHash uint64 // 0 if not recorded
	line                    int
	id, index, shape        int32
	requestBytes            int32 // 0 if not recorded
	outcomeIndex, formIndex uint8
}

func (a attempt) outcome() Outcome { return Outcome(outcomes[a.outcomeIndex]) }

func (a attempt) form() Form { return forms[a.formIndex] }

// A record is a whole file. Any row may belong to any request, so all are kept until the end.
type record struct {
	file       string
	attempts   []attempt
	ids        requestIDs
	shapes     shapes
	contract   contract
	models     []string
	unnamed    int // rows with no model id
	elapsedMS  float64
	timed      int // rows with an elapsed time
	cutOffLine int
	seed       maphash.Seed
}

func read(file string, stream io.Reader) (*record, error) {
	r := &record{
		file:   file,
		shapes: shapes{numbers: map[string]int32{}},
		models: []string{},
		seed:   maphash.MakeSeed(),
	}
	lines := jsonl.NewReader(file, stream, fieldKeys...)
	for lines.Next() {
		r.add(lines)
	}
	switch err := lines.Err(); {
	case errors.Is(err, jsonl.ErrCutOff) && len(r.attempts) > 0:
		r.cutOffLine = lines.Line()
	case err != nil:
		return nil, err
	case len(r.attempts) == 0:
		return nil, fmt.Errorf("%s: the file is empty: it has no rows to summarize", file)
	}
	r.contract = inferContract(r.attempts, r.shapes.all)
	return r, nil
}

func (r *record) add(lines *jsonl.Reader) {
	if len(r.attempts) == MaxRows {
		lines.Failf("the file has more rows than the limit of %d", MaxRows)
		return
	}
	if len(r.attempts) == cap(r.attempts) {
		r.attempts = slices.Grow(r.attempts, len(r.attempts)) // append's smaller steps would copy each row five times
	}
	r.attempts = append(r.attempts, attempt{
		line:         lines.Line(),
		id:           r.ids.add(requestID(lines)),
		index:        attemptIndex(lines),
		outcomeIndex: uint8(lines.Word(outcomeField, outcomes)),
		shape:        r.shapes.read(lines, payloadKeysField),
		requestHash:  r.hash(lines, requestHashField),
		outputHash:   r.hash(lines, outputHashField),
		requestBytes: requestBytes(lines),
		formIndex:    formIndex(lines),
	})
	model := optionalText(lines, modelField)
	sameModel := func(known string) bool { return bytes.EqualFold([]byte(known), model) }
	if len(model) == 0 {
		r.unnamed++
	} else if len(r.models) < modelsNamed && !slices.ContainsFunc(r.models, sameModel) {
		r.models = append(r.models, string(model))
	}
	if lines.Has(elapsedField) {
		elapsed := lines.Float(elapsedField)
		if math.Abs(elapsed) > math.MaxInt64 {
			lines.Failf("elapsed_ms is out of range: %g", elapsed)
		}
		r.elapsedMS += elapsed
		r.timed++
	}
}

func requestID(lines *jsonl.Reader) []byte {
	id := bytes.TrimSpace(lines.Text(requestIDField))
	if len(id) == 0 {
		lines.Failf("request_id is empty")
	}
	return id
}

func attemptIndex(lines *jsonl.Reader) int32 {
	index := lines.Int(attemptIndexField)
	if index < 0 || index > math.MaxInt32 {
		lines.Failf("attempt_index must count attempts from 1, and is %d", index)
	}
	return int32(index)
}

// requestBytes and formIndex pass over a value that they do not know, as a loop of the user's own may have given the key another meaning.
func requestBytes(lines *jsonl.Reader) int32 {
	if !lines.Has(requestBytesField) {
		return 0
	}
	size, _ := strconv.ParseFloat(string(lines.Optional(requestBytesField)), 64)
	if size > 0 && size <= math.MaxInt32 {
		return int32(size)
	}
	return 0
}

func formIndex(lines *jsonl.Reader) uint8 {
	word := lines.Optional(outputFormField)
	return uint8(max(0, slices.IndexFunc(forms, func(f Form) bool { return bytes.EqualFold(word, []byte(f)) })))
}

func (r *record) hash(lines *jsonl.Reader, field int) uint64 {
	text := optionalText(lines, field)
	if len(text) == 0 {
		return 0
	}
	return maphash.Bytes(r.seed, text) | 1
}

func optionalText(lines *jsonl.Reader, field int) []byte {
	if !lines.Has(field) {
		return nil
	}
	return bytes.TrimSpace(lines.Text(field))
}
