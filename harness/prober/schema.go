package prober

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	// Chosen over santhosh-tekuri/jsonschema, which adds 5 ms to the start of every command.
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/fencesim/fencesim/internal/input"
)

const maxSchemaMiB = 4

// drafts maps each way to name a supported draft, less its scheme and "#", to the library's.
var drafts = map[string]string{
	"json-schema.org/draft-07/schema":      "http://json-schema.org/draft-07/schema#",
	"json-schema.org/draft/2020-12/schema": "https://json-schema.org/draft/2020-12/schema",
}

// annotations are keywords from outside the standard that schema generators write, and that bind nothing.
var annotations = []string{"example", "discriminator", "externalDocs", "xml", "markdownDescription", "enumNames", "propertyOrdering"}

var jsonTypes = []string{"object", "array", "string", "number", "integer", "boolean", "null"}

// Schema accepts JSON that matches the JSON Schema in a JSON or YAML file. A $ref may name
// another file, but nothing is ever fetched.
func Schema(path string) (Validator, error) {
	schema, err := readSchema(path)
	if err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, input.FileError(path, err)
	}
	base := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/")}
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{BaseURI: base.String(), Loader: readReference})
	if err != nil {
		return nil, fmt.Errorf("%s: %s", path, strings.NewReplacer("jsonschema.Schema: ", "", "<anonymous schema>: ", "", "jsonschema: ", "").Replace(err.Error()))
	}
	return func(_ context.Context, _ Call, output []byte) error {
		var value any
		if err := json.Unmarshal(output, &value); err != nil {
			return fmt.Errorf("the output is not JSON: %w", err)
		}
		if err := resolved.Validate(value); err != nil {
			return errors.New(strings.TrimPrefix(err.Error(), "validating root: "))
		}
		return nil
	}, nil
}

func readReference(address *url.URL) (*jsonschema.Schema, error) {
	if address.Scheme != "file" || address.Host != "" || strings.HasPrefix(address.Path, "//") {
		return nil, errors.New("a remote $ref is never fetched; save it beside the schema and refer to the file")
	}
	path := filepath.FromSlash(address.Path)
	if onDrive := strings.TrimPrefix(path, `\`); filepath.VolumeName(onDrive) != "" {
		path = onDrive
	}
	return readSchema(path)
}

func readSchema(path string) (*jsonschema.Schema, error) {
	data, err := input.ReadFile(path, maxSchemaMiB)
	if err != nil {
		return nil, err
	}
	var document any
	if err := input.Decode(path, data, &document); err != nil {
		return nil, err
	}
	schema, err := toSchema(document)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return schema, nil
}

func toSchema(document any) (*jsonschema.Schema, error) {
	if keywords, _ := document.(map[string]any); len(keywords) == 0 {
		return nil, errors.New(`a schema must be an object with keywords, such as "type" and "required"`)
	}
	if err := checkValues(document); err != nil {
		return nil, err
	}
	data, err := json.Marshal(document)
	if err != nil {
		return nil, errors.New("not a JSON Schema: it has a key or a value that JSON cannot hold")
	}
	schema := new(jsonschema.Schema)
	err = json.Unmarshal(data, schema)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		keyword := cmp.Or(wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], "a keyword")
		err = fmt.Errorf("%s cannot take this %s", keyword, wrong.Value)
	}
	if err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %w", err)
	}
	return schema, errors.Join(settleDraft(schema), checkKeywords(schema))
}

func checkValues(value any) error {
	var inner []any
	switch value := value.(type) {
	case time.Time: // YAML has already lost its spelling
		return fmt.Errorf("put the date %s in quotes", value.Format(time.DateOnly))
	case []any:
		inner = value
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			inner = append(inner, value[key])
		}
	}
	for _, value := range inner {
		if err := checkValues(value); err != nil {
			return err
		}
	}
	return nil
}

func settleDraft(schema *jsonschema.Schema) error {
	if schema.Schema == "" {
		return nil
	}
	_, name, _ := strings.Cut(strings.TrimSuffix(schema.Schema, "#"), "://")
	if drafts[name] == "" {
		return fmt.Errorf("$schema is %q, and only draft-07 and 2020-12 are supported", schema.Schema)
	}
	schema.Schema = drafts[name]
	return nil
}

// checkKeywords is stricter than the standard, under which a mistyped "required", or a file that
// is no schema at all, accepts every output.
func checkKeywords(schema *jsonschema.Schema) error {
	if schema == nil {
		return nil
	}
	for _, keyword := range slices.Sorted(maps.Keys(schema.Extra)) {
		if !strings.HasPrefix(keyword, "x-") && !slices.Contains(annotations, keyword) {
			return fmt.Errorf("unknown keyword %q would check nothing; correct it, or start its name with \"x-\"", keyword)
		}
	}
	for _, name := range append([]string{schema.Type}, schema.Types...) {
		if name != "" && !slices.Contains(jsonTypes, name) {
			return fmt.Errorf("unknown type %q (valid: %s)", name, strings.Join(jsonTypes, ", "))
		}
	}
	for _, inner := range subschemas(schema) {
		if err := checkKeywords(inner); err != nil {
			return err
		}
	}
	return nil
}

func subschemas(schema *jsonschema.Schema) (all []*jsonschema.Schema) {
	for field, value := range reflect.ValueOf(schema).Elem().Fields() {
		if !field.IsExported() {
			continue
		}
		switch inner := value.Interface().(type) {
		case *jsonschema.Schema:
			all = append(all, inner)
		case []*jsonschema.Schema:
			all = append(all, inner...)
		case map[string]*jsonschema.Schema:
			for _, name := range slices.Sorted(maps.Keys(inner)) {
				all = append(all, inner[name])
			}
		}
	}
	return all
}
