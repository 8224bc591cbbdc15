package input_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/fencesim/fencesim/internal/input"
)

type settings struct {
	Name   string            `json:"name"`
	Tries  int               `json:"tries" min:"1" max:"9"`
	Share  float64           `json:"share"`
	Loud   bool              `json:"loud"`
	Words  []string          `json:"words" min:"1" oneof:"yes no"`
	Inner  *settings         `json:"inner"`
	Labels map[string]string `json:"labels"`
	Body   any               `json:"body"`
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "name: é\ntries: 3\nshare: 0.5\nloud: true\nwords: [yes, no]\n"
	want := settings{Name: "é", Tries: 3, Share: 0.5, Loud: true, Words: []string{"yes", "no"}}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	const asJSON = "{\n\t\"name\": \"\\u00e9\", \"tries\": 3.0, \"share\": 5e-1, \"loud\": true, \"words\": [\"yes\", \"no\"]}"
	for file, text := range map[string]string{
		"clean.yaml": clean, "bom.yaml": "\ufeff" + clean, "utf16.yaml": utf16, "crlf.yaml": strings.ReplaceAll(clean, "\n", "  \r\n"),
		"pasted.yaml": strings.ReplaceAll(clean, " ", "\u00a0"), "markers.yaml": "---\n" + clean + "---\n", "tabs.JSON": asJSON, "bom.json": "\ufeff" + asJSON,
		"typed.yaml": "Name: é\nTRIES: '3'\nshare: \".5\"\nloud: Yes\nwords:\n- YES\n- 'no '\ninner:\n",
	} {
		var got settings
		if err := input.Decode(file, []byte(text), &got); err != nil || !cmp.Equal(want, got) {
			t.Errorf("%s: %v\n%s", file, err, cmp.Diff(want, got))
		}
	}
}

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"a.yaml", "name: x\ntires: 3", `a.yaml:2: unknown key "tires"; did you mean "tries"?`},
		{"a.yaml", "inner:\n  words: [yes, non]", `a.yaml:2: inner.words[1]: unknown value "non"; did you mean "no"?`},
		{"a.yaml", "words: [yes, null]", `a.yaml:1: words[1]: unknown value "null"`},
		{"a.yaml", "words: []", "a.yaml:1: words: the list needs at least 1"},
		{"a.yaml", "tries: many", `a.yaml:1: tries: expected a whole number, found "many"`},
		{"a.yaml", "tries: 1.5", `expected a whole number, found "1.5"`},
		{"a.yaml", "tries:", "expected a whole number, found nothing"},
		{"a.yaml", "tries: [1]", "expected a single value, found a list"},
		{"a.yaml", "tries: 0", "0 is below the least value, 1"},
		{"a.yaml", "tries: 1e99", "1e99 is above the limit of 9"},
		{"a.yaml", "tries: 1\nTries: 2", `a.yaml:2: the key "tries" is already set on line 1`},
		{"a.yaml", "tries: 1\n---\ntries: 2", "a.yaml:2: a second document"},
		{"a.yaml", "- 1", "a.yaml:1: expected keys with values, found a list"},
		{"a.yaml", "inner:\n\ttries: 1", "a.yaml:2: not valid YAML: found character that cannot start any token; indent with spaces"},
		{"a.yaml", "inner: &x {inner: *x}", "nested more than"},
		{"a.yaml", "body: &x [*x]", "nested more than"},
		{"a.yaml", strings.Repeat("\n", 9<<20), "limit of 8 MiB for YAML"},
		{"a.json", "{\n\"tries\": 1,\n}", "a.json:3: not valid JSON"},
		{"a.json", "{\n\n\"tries\": \"x\"}", "a.json:3: tries: expected a whole number"},
	} {
		if err := input.Decode(c.file, []byte(c.text), &settings{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestAliasBombIsRefused(t *testing.T) {
	text := "body:\n  - &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("  - &a%d [*a%d, *a%d]\n", i, i-1, i-1)
	}
	if err := input.Decode("a.yaml", []byte(text), &settings{}); err == nil || !strings.Contains(err.Error(), "aliases") {
		t.Errorf("got %v", err)
	}
}

func TestTooManyValuesAreRefused(t *testing.T) {
	text := `{"body": [` + strings.Repeat("[],", 2_000_000) + "[]]}"
	if err := input.Decode("a.json", []byte(text), &settings{}); err == nil || !strings.Contains(err.Error(), "limit of 2000000 values") {
		t.Errorf("got %v", err)
	}
}

func TestAnyTakesWhatItIsGiven(t *testing.T) {
	var got settings
	want := map[string]any{"a": []any{1, "2", nil, true}, "b": map[string]any{}}
	if err := input.Decode("a.json", []byte(`{"body": {"a": [1, "2", null, true], "b": {}}}`), &got); err != nil || !cmp.Equal(any(want), got.Body) {
		t.Errorf("%v\n%s", err, cmp.Diff(any(want), got.Body))
	}
}

func TestSetLeavesACopyAlone(t *testing.T) {
	original := settings{Inner: &settings{Tries: 1, Name: "kept"}}
	changed := original
	if err := input.Set("inner.tries=2", &changed); err != nil || changed.Inner.Tries != 2 || changed.Inner.Name != "kept" || original.Inner.Tries != 1 {
		t.Errorf("%v: the original has %+v, and the copy %+v", err, original.Inner, changed.Inner)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("name: x\nwords: [yes]\ninner: &a {labels: {k: v}}\nbody: [*a]", false)
	f.Add(`{"tries": 3, "body": {"a": [1]}}`, true)
	f.Fuzz(func(t *testing.T, text string, isJSON bool) {
		file := map[bool]string{false: "a.yaml", true: "a.json"}[isJSON]
		var got settings
		if err := input.Decode(file, []byte(text), &got); err != nil && !strings.HasPrefix(err.Error(), file+":") {
			t.Errorf("the error does not name the file: %v", err)
		} else if err == nil && (got.Tries < 0 || got.Tries > 9) {
			t.Errorf("tries is %d", got.Tries)
		}
	})
}
