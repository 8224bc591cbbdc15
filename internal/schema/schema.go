// Package schema validates JSON by the JSON Schemas that people write and that pydantic and zod emit.
//
// It is stricter than the standard in one way: a keyword is applied or refused, and never ignored.
package schema

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/fencesim/fencesim/internal/input"
)

// ErrUndecided is wrapped by the error for a text that could be neither accepted nor rejected.
var ErrUndecided = errors.New("the schema could not be applied")

// A Schema is safe for use by several goroutines.
type Schema struct{ compiled *jsonschema.Schema }

// Load reads a schema from a JSON or YAML file. A $ref may name another file, but nothing is ever fetched.
func Load(path string) (*Schema, error) {
	document, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, input.FileError(path, err)
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/")}

	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseRegexpEngine(compilePattern)
	compiler.UseLoader(localFiles{})
	if err := compiler.AddResource(address.String(), document); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	compiled, err := compiler.Compile(address.String())
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		err = fmt.Errorf("not a JSON Schema: %s", complaints(invalid.Err))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &Schema{compiled}, nil
}

// localFiles loads the documents that a schema refers to.
type localFiles struct{}

func (localFiles) Load(address string) (any, error) {
	// On Windows, a path that starts with two slashes is on another machine.
	if !strings.HasPrefix(address, "file:///") || strings.HasPrefix(address, "file:////") {
		return nil, errors.New("a remote $ref is never fetched; save it beside the schema and refer to the file")
	}
	path, err := jsonschema.FileLoader{}.ToFile(address)
	if err != nil {
		return nil, err
	}
	return readDocument(path)
}

// Validate returns nil if the text is JSON that matches, and otherwise says why not.
func (s *Schema) Validate(text []byte) (err error) {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return fmt.Errorf("the output is not JSON: %w", err)
	}
	// The library gives a pattern no other way to fail, and itself panics on a number such as 1e9999999.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrUndecided, cause)
		}
	}()
	if err := s.compiled.Validate(value); err != nil {
		return errors.New(complaints(err))
	}
	return nil
}

// complaints words the innermost causes on one line. They are sorted, because they come in the order of
// a map, and feedback that differs by chance would look like a changed request.
func complaints(err error) string {
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err.Error()
	}
	all := innermost(invalid)
	slices.Sort(all)
	return strings.Join(slices.Compact(all), "; ")
}

func innermost(invalid *jsonschema.ValidationError) (all []string) {
	if extra, ok := invalid.ErrorKind.(*kind.AdditionalProperties); ok {
		slices.Sort(extra.Properties)
	}
	if len(invalid.Causes) == 0 {
		return []string{strings.TrimPrefix(invalid.Error(), "at '': ")}
	}
	for _, cause := range invalid.Causes {
		all = append(all, innermost(cause)...)
	}
	return all
}
