package prober

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/fencesim/fencesim/model/probe"
)

// maxOutput keeps a row, with every key of the output, inside the limit on a line.
const maxOutput = 4 << 20

// stopGrace is how long a step has to return once it is told to stop. Then it is left behind.
const stopGrace = 200 * time.Millisecond

// A fault is a way for a step to go wrong. Its words are ours, so a row may hold them.
type fault string

func (f fault) Error() string { return string(f) }

const (
	errFailed    fault = "failed"
	errTimedOut  fault = "timed out"
	errCrashed   fault = "crashed"
	errNoOutput  fault = "gave no output"
	errTooLarge  fault = "gave more output than the limit of 4 MiB"
	errCannotRun fault = "cannot be run" // this one ends the whole run
)

// attempt fills in what a row says of the request and the output, and returns why it did not succeed.
func (l Loop) attempt(ctx context.Context, call Call, row *probe.Row) error {
	failed := func(step string, err error) error {
		how, ours := errors.AsType[fault](err)
		if !ours {
			how = errFailed
			err = fmt.Errorf("%w: %w", errFailed, err)
		}
		row.PayloadKeys = []string{probe.ErrorKey}
		row.OutputForm = ""
		row.Error = step + " " + string(how)
		return fmt.Errorf("%s %w", step, err)
	}

	if l.Request != nil {
		request, err := l.generate(ctx, l.Request, call)
		if err != nil {
			return failed("request", err)
		}
		call.Request = request
		_, row.RequestHash = describe(request)
		row.RequestBytes = len(request)
	}
	output, err := l.generate(ctx, l.Generate, call)
	if err != nil {
		return failed("generate", err)
	}
	row.PayloadKeys, row.OutputHash = describe(output)
	if len(row.PayloadKeys) == 0 {
		row.OutputForm = formOf(output)
	}
	_, err = l.guarded(ctx, func(ctx context.Context) ([]byte, error) { return nil, l.Validate(ctx, call, output) })
	if _, broken := errors.AsType[fault](err); broken {
		return failed("validate", err)
	}
	if err != nil {
		return fmt.Errorf("rejected: %w", err)
	}
	return nil
}

func (l Loop) generate(ctx context.Context, step Generator, call Call) ([]byte, error) {
	output, err := l.guarded(ctx, func(ctx context.Context) ([]byte, error) { return step(ctx, call) })
	switch {
	case err != nil:
		return nil, err
	case len(output) > maxOutput:
		return nil, errTooLarge
	case len(bytes.TrimSpace(output)) == 0: // some validators, jq among them, accept an empty input
		return nil, errNoOutput
	}
	return output, nil
}

// guarded turns a step's panic or hang into an error.
func (l Loop) guarded(ctx context.Context, step func(context.Context) ([]byte, error)) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, l.Timeout)
	defer cancel()
	var output []byte
	err := error(errCrashed) // unless the step returns
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("%w: %v", errCrashed, cause)
			}
		}()
		output, err = step(ctx)
	}()
	select {
	case <-done:
		if ctx.Err() == nil {
			return output, err
		}
	case <-ctx.Done():
		select {
		case <-done:
		case <-time.After(stopGrace):
		}
	}
	return nil, fmt.Errorf("%w after %v", errTimedOut, l.Timeout)
}

// describe gives the sorted keys of a JSON object, and a hash that ignores the layout of any JSON.
func describe(text []byte) (keys []string, hash string) {
	keys = []string{}
	text = bytes.TrimSpace(text)
	if json.Valid(text) {
		var value any
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&value)
		text, _ = json.Marshal(value)
		if object, ok := value.(map[string]any); ok {
			keys = slices.AppendSeq(keys, maps.Keys(object))
			slices.Sort(keys)
		}
	}
	sum := sha256.Sum256(text)
	return keys, hex.EncodeToString(sum[:8])
}

// formOf tells JSON from the start of an object or a list, as a model gives at its token limit, and from other text.
func formOf(output []byte) probe.Form {
	if json.Valid(output) {
		return probe.JSON
	}
	text := bytes.TrimSpace(output)
	err := json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage))
	if errors.Is(err, io.ErrUnexpectedEOF) && (text[0] == '{' || text[0] == '[') {
		return probe.CutOff
	}
	return probe.NotJSON
}

// AllOf accepts what every validator accepts, and asks them in order.
func AllOf(validators ...Validator) Validator {
	return func(ctx context.Context, call Call, output []byte) error {
		for _, validate := range validators {
			if err := validate(ctx, call, output); err != nil {
				return err
			}
		}
		return nil
	}
}
