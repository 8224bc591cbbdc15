package prober_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/harness/prober"
)

func ExampleSchema() {
	validate, err := prober.Schema("../../examples/probe/answer.schema.json")
	if err != nil {
		panic(err)
	}
	fmt.Println(validate(context.Background(), prober.Call{}, []byte(`{"answer": "Paris", "confidence": 0.9}`)))
	fmt.Println(validate(context.Background(), prober.Call{}, []byte(`{"answer": "Paris"}`)))
	// Output:
	// <nil>
	// required: missing properties: ["confidence"]
}

// schema saves files, given as names and texts, and loads the first.
func schema(t *testing.T, files ...string) (prober.Validator, error) {
	dir := filepath.Join(t.TempDir(), "my #1 schemas")
	_ = os.Mkdir(dir, 0o700)
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return prober.Schema(filepath.Join(dir, files[0]))
}

func TestWaysToWriteASchema(t *testing.T) {
	const plain = `{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer", "maximum": 5, "enum": [1, 9]}}}`
	for _, files := range [][]string{
		{"s.json", plain},
		{"s.json", "\uFEFF" + plain + "\r\n"},
		{"s.yaml", "type: object\nrequired: [n]\nproperties:\n  n: {type: integer, maximum: 5, example: 1, x-note: hello}"},
		{"s.json", `{"$schema": "http://json-schema.org/draft-07/schema", "$ref": "#/definitions/a", "definitions": {"a": ` + plain + `}}`},
		{"s.json", `{"$ref": "other%20file.json#/$defs/a"}`, "other file.json", `{"$defs": {"a": ` + plain + `}}`},
	} {
		validate, err := schema(t, files...)
		if err != nil {
			t.Errorf("%s: %v", files, err)
			continue
		}
		for output, want := range map[string]bool{
			`{"n": 1}`: true, `{"n": 9}`: false, `{"n": "1"}`: false, `{}`: false, `null`: false, `{"n": 1} and more`: false,
		} {
			if err := validate(t.Context(), prober.Call{}, []byte(output)); (err == nil) != want {
				t.Errorf("%s on %s: got %v", files, output, err)
			}
		}
	}
}

func TestSchemasThatWouldMislead(t *testing.T) {
	for text, want := range map[string]string{
		`{}`:                                     "must be an object with keywords",
		`[1]`:                                    "must be an object with keywords",
		`{"type": `:                              "s.json:1: not valid JSON",
		`{"answer": "Paris"}`:                    `unknown keyword "answer"`,
		`{"items": {"requires": ["a"]}}`:         `unknown keyword "requires"`,
		`{"properties": {"a": {"type": "str"}}}`: `unknown type "str"`,
		`{"required": "a"}`:                      "required cannot take this string",
		`{"properties": {"a": "string"}}`:        "cannot take this string",
		`{"items": 3}`:                           "a keyword cannot take this number",
		`{"pattern": "(?=a)"}`:                   "s.json: pattern: error parsing regexp",
		strings.Repeat(`{"not":`, 500) + "{}" + strings.Repeat("}", 500): "more than 100 deep",
		`{"$ref": "absent.json"}`:                                "absent.json",
		`{"$schema": "http://json-schema.org/draft-04/schema#"}`: "only draft-07 and 2020-12",
	} {
		if _, err := schema(t, "s.json", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestUnquotedDateInYAMLIsRefused(t *testing.T) {
	if _, err := schema(t, "s.yaml", "enum: [2020-01-31]"); err == nil || !strings.Contains(err.Error(), "put the date 2020-01-31 in quotes") {
		t.Errorf("got %v", err)
	}
}

func TestRemoteReferenceIsNotFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("fetched") }))
	defer server.Close()
	for _, text := range []string{`{"$ref": "URL/a.json"}`, `{"$id": "URL/s.json", "$ref": "a.json"}`} {
		_, err := schema(t, "s.json", strings.ReplaceAll(text, "URL", server.URL))
		if err == nil || !strings.Contains(err.Error(), "never fetched") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
