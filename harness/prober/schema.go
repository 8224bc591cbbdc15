package prober

import (
	"context"
	"errors"
	"fmt"

	"github.com/fencesim/fencesim/internal/schema"
)

// Schema accepts JSON that matches the JSON Schema in a JSON or YAML file. A $ref may name
// another file, but nothing is ever fetched.
func Schema(path string) (Validator, error) {
	loaded, err := schema.Load(path)
	if err != nil {
		return nil, err
	}
	return func(_ context.Context, _ Call, output []byte) error {
		err := loaded.Validate(output)
		if errors.Is(err, schema.ErrUndecided) {
			return fmt.Errorf("%w: %w", errFailed, err) // an error of the attempt, and no rejection of its output
		}
		return err
	}, nil
}
