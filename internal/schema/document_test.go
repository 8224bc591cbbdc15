package schema

import (
	"encoding/json"
	"strings"
	"testing"
)

// What was rewritten as draft 2020-12 is JSON, and no keyword in it is unknown.
func FuzzDocument(f *testing.F) {
	f.Add(`{"items": [{"type": "string", "nullable": true}], "additionalItems": false, "$ref": "#/items/0"}`)
	f.Add("$id: '#a'\nproperties: {n: &n {minimum: 1, exclusiveMinimum: true, le: 9}, m: *n}\nconst: 2027-01-02")
	f.Fuzz(func(t *testing.T, text string) {
		document, err := parseDocument("a.yaml", []byte(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "a.yaml") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		if _, err := json.Marshal(document); err != nil {
			t.Error(err)
		}
		if err := modernize(document); err != nil {
			t.Errorf("a second rewriting fails: %v", err)
		}
	})
}
