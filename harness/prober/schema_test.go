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
	// missing property 'confidence'
}

// schema saves files, given as names and texts, and loads the first.
func schema(t *testing.T, files ...string) (prober.Validator, error) {
	dir := filepath.Join(t.TempDir(), "my #1 schemas")
	_ = os.Mkdir(dir, 0o700)
	var paths []string
	for i := 0; i < len(files); i += 2 {
		paths = append(paths, filepath.Join(dir, files[i]))
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return prober.Schema(paths[0])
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
		`{"properties": {"a": {"type": "str"}}}`: "at '/properties/a/type': value must be one of",
		`{"required": "a"}`:                      "at '/required': got string, want array",
		`{"properties": {"a": "string"}}`:        "at '/properties/a': got string",
		`{"items": 3}`:                           "at '/items': got number",
		`{"pattern": "(a"}`:                      "is not valid regex",
		`{"type": "object", "id": {"type": "integer"}}`:                  `unknown keyword "id"`,
		`{"type": "object", "type": "array"}`:                            `s.json:1: the key "type" is given twice`,
		`{"items": [{}], "prefixItems": [{}]}`:                           "keep one",
		`{"$recursiveRef": "#"}`:                                         "use $dynamicRef",
		strings.Repeat(`{"not":`, 500) + "{}" + strings.Repeat("}", 500): "more than 100 deep",
		`{"$ref": "absent.json"}`:                                        "absent.json",
		`{"$schema": "http://json-schema.org/draft-03/schema#"}`:         "only the drafts from 4 to 2020-12",
	} {
		if _, err := schema(t, "s.json", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestValidatesAsPydanticAndZodDo(t *testing.T) {
	const (
		draft7    = `"$schema": "http://json-schema.org/draft-07/schema#", `
		draft2019 = `"$schema": "https://json-schema.org/draft/2019-09/schema#", `
	)
	for _, c := range []struct{ schema, valid, invalid string }{
		{`{"multipleOf": 0.01}`, `19.99`, `19.995`},
		{`{"maximum": 9007199254740992}`, `9007199254740992`, `9007199254740993`},
		{`{"const": 123456789012345678901234567890}`, `123456789012345678901234567890`, `123456789012345678901234567891`},
		{`{enum: [2020-01-31, "1"]}`, `"2020-01-31"`, `1`},

		// The keywords of every draft apply, whichever draft is named.
		{`{"items": [{"type": "integer"}, {"type": "string"}]}`, `[1, "x", null]`, `["x", {}]`},
		{`{"items": [{"type": "integer"}], "additionalItems": {"$ref": "#/items/0"}}`, `[1, 2]`, `[1, "x"]`},
		{`{"dependencies": {"a": ["b"]}}`, `{"a": 1, "b": 2}`, `{"a": 1}`},
		{`{` + draft7 + `"prefixItems": [{"type": "integer"}]}`, `[1]`, `["x"]`},
		{`{` + draft7 + `"dependentRequired": {"a": ["b"]}}`, `{}`, `{"a": 1}`},
		{`{` + draft7 + `"$ref": "#n", "maximum": 5, "definitions": {"n": {"$id": "#n", "type": "integer"}}}`, `5`, `6`},
		{`{` + draft2019 + `"minimum": 1, "exclusiveMinimum": true, "maximum": 2, "exclusiveMaximum": false}`, `2`, `1`},
		{`{"type": "string", "enum": ["a"], "nullable": true}`, `null`, `"b"`},
		{`{"allOf": [{"$ref": "#/$defs/a"}], "nullable": true, "$defs": {"a": {"id": "a", "type": "integer"}}}`, `null`, `"b"`},
		{`{"anyOf": [{"type": "integer"}, {"type": "number"}], "gt": 1, "le": 2}`, `2`, `1`},
		{`{"type": "string", "nullable": false}`, `"a"`, `null`},
		{`{"properties": {"nullable": {"const": {"nullable": true}}}}`, `{"nullable": {"nullable": true}}`, `{"nullable": {}}`},

		{`{"pattern": "^(?!-)[a-z-]+$"}`, `"ab"`, `"-a"`},
		{`{"pattern": "^[\\u0041-\\u005a]+$"}`, `"AB"`, `"AB\n"`},
		{`{"pattern": "^(?=a)\\w\\-\\_$"}`, `"a-_"`, `"b-_"`},
		{`{"pattern": "^\\p{L}$"}`, `"é"`, `"p{L}"`},
		{`{"pattern": "(?i)^(?P<first>a)b\\z"}`, `"AB"`, `"abz"`},
		{`{"pattern": "^[[:alpha:]]+$"}`, `"ab"`, `"a]"`},
		{`{"pattern": "^(\\w+\\s?)*$"}`, `"a few words"`, `"` + strings.Repeat("word", 20) + `!"`},
	} {
		name := "s.json"
		if !strings.HasPrefix(c.schema, `{"`) {
			name = "s.yaml"
		}
		validate, err := schema(t, name, c.schema)
		if err != nil {
			t.Errorf("%s: %v", c.schema, err)
			continue
		}
		if err := validate(t.Context(), prober.Call{}, []byte(c.valid)); err != nil {
			t.Errorf("%s rejects %s: %v", c.schema, c.valid, err)
		}
		if err := validate(t.Context(), prober.Call{}, []byte(c.invalid)); err == nil || strings.Contains(err.Error(), "could not be applied") {
			t.Errorf("%s on %s: got %v, want a rejection", c.schema, c.invalid, err)
		}
	}
}

func TestAPatternThatTakesTooLongIsAnError(t *testing.T) {
	validate, err := schema(t, "s.json", `{"not": {"pattern": "^(?=a)(a|aa)+$"}}`)
	if err != nil {
		t.Fatal(err)
	}
	rows := record(t, prober.Loop{MaxAttempts: 1, Generate: gives(`"` + strings.Repeat("a", 80) + `!"`), Validate: validate})
	if rows[0].Error != "validate failed" {
		t.Errorf("got %+v", rows)
	}
}

func TestFeedbackIsTheSameEachTime(t *testing.T) {
	validate, _ := schema(t, "s.json", `{"properties": {"a": {"type": "null"}, "b": {"type": "null"}}, "additionalProperties": false}`)
	const want = "additional properties 'c', 'd' not allowed; at '/a': got number, want null; at '/b': got number, want null"
	for range 20 {
		if err := validate(t.Context(), prober.Call{}, []byte(`{"a": 1, "b": 1, "c": 1, "d": 1}`)); fmt.Sprint(err) != want {
			t.Fatalf("got %v", err)
		}
	}
}

func TestAReferenceReachesAnotherFile(t *testing.T) {
	other := filepath.ToSlash(filepath.Join(t.TempDir(), "other.json"))
	if err := os.WriteFile(other, []byte(`{"type": "string"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	validate, err := schema(t, "s.json", fmt.Sprintf(`{"$ref": %q}`, other))
	if err != nil {
		t.Fatal(err)
	}
	if err := validate(t.Context(), prober.Call{}, []byte(`1`)); fmt.Sprint(err) != "got number, want string" {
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
