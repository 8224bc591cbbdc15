package scenarios_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"

	"github.com/fencesim/fencesim/scenarios"
)

// agree checks that the schema and the loader both take a document, or both refuse it.
func agree(t *testing.T, schema *jsonschema.Resolved, document any, valid bool) {
	t.Helper()
	data, _ := json.Marshal(document)
	_ = json.Unmarshal(data, &document)
	_, loader := scenarios.Parse("a.json", data)
	if editor := schema.Validate(document); (editor == nil) != valid || (loader == nil) != valid {
		t.Errorf("%s should be valid: %v\nschema: %v\nloader: %v", data, valid, editor, loader)
	}
}

func resolvedSchema(t *testing.T) *jsonschema.Resolved {
	t.Helper()
	resolved, err := scenarios.Schema().Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	if err != nil {
		t.Fatal(err)
	}
	return resolved
}

func TestTheSchemaTakesOurScenarios(t *testing.T) {
	schema := resolvedSchema(t)
	files, _ := filepath.Glob("bundled/*.yaml")
	for _, file := range append(files, "template.yaml") {
		var document any
		data, _ := os.ReadFile(file)
		if err := yaml.Unmarshal(data, &document); err != nil {
			t.Fatal(err)
		}
		agree(t, schema, document, true)
	}
}

// Each key of the schema is tried at its default, at and past its limits, with each word, and with a typo.
func TestTheSchemaAgreesWithTheLoader(t *testing.T) {
	schema, tried := resolvedSchema(t), 0
	var walk func(s *jsonschema.Schema, place func(any) any)
	walk = func(s *jsonschema.Schema, place func(any) any) {
		try := func(value any, valid bool) { tried++; agree(t, schema, place(value), valid) }
		if s.Default != nil {
			try(s.Default, true)
		}
		if s.Minimum != nil {
			try(*s.Minimum-1, false)
			try(*s.Maximum+1, false)
		}
		if s.Type == "integer" {
			try(*s.Minimum, true)
			try(*s.Maximum, true)
			try(*s.Minimum+0.5, false)
		}
		for _, word := range s.Enum {
			try(word, true)
			try(word.(string)+"x", false)
		}
		if s.Type != "" {
			try(map[string]any{"no-such-key": 1}, false)
		}
		if s.MinItems != nil {
			try([]any{}, false)
			try(slices.Repeat([]any{"yes"}, *s.MaxItems), true)
			try(slices.Repeat([]any{"yes"}, *s.MaxItems+1), false)
		}
		for _, choice := range s.AnyOf {
			walk(choice, place)
		}
		if s.Items != nil {
			walk(s.Items, func(value any) any { return place([]any{value}) })
		}
		for key, property := range s.Properties {
			if strings.TrimSpace(property.Description) == "" {
				t.Errorf("%s has no description", key)
			}
			walk(property, func(value any) any {
				object := map[string]any{}
				for _, required := range s.Required {
					object[required] = "yes"
				}
				object[key] = value
				return place(object)
			})
		}
	}
	walk(scenarios.Schema(), func(value any) any { return value })
	agree(t, schema, map[string]any{"orders": []any{map[string]any{"name": "no events"}}}, false)
	if tried < 200 {
		t.Errorf("only %d documents were tried", tried)
	}
}
