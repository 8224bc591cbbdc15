package wire

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/internal/gate/live"
)

func TestRequestsAreTheDocumentedLines(t *testing.T) {
	var codec Codec
	lines := codec.AppendRequest(nil, live.Request{Op: live.Reset})
	lines = codec.AppendRequest(lines, live.Request{Op: live.Label, Call: 2, Attempt: "a1", Generation: 1, Hash: "h", Label: "yes"})
	const want = `{"op":"reset"}` + "\n" + `{"op":"label","call":2,"attempt":"a1","generation":1,"hash":"h","label":"yes"}` + "\n"
	if string(lines) != want {
		t.Errorf("got %s", lines)
	}
}

func TestReplies(t *testing.T) {
	for line, want := range map[string]live.Response{
		"\ufeff{} \r\n":                        {},
		`{"auths": 0, "note": "ignored"}`:      {Auths: live.Count{Given: true}},
		`{"outcome": null, "error": null}`:     {},
		`{"state": null}`:                      {State: "null"},
		`{"state": {"b": 1, "a": [2, 1]}}`:     {State: `{"a":[2,1],"b":1}`},
		`{"state": 123456789012345678901}`:     {State: "123456789012345678901"},
		`{"error": ""}`:                        {Error: "it reported an error: (no text)"},
		`{"error": {"code": 5}}`:               {Error: `it reported an error: {"code":5}`},
		`{"paused": true, "did": "has read."}`: {Paused: true, Did: "has read."},
	} {
		if got, err := new(Codec).Response([]byte(line)); got != want || err != nil {
			t.Errorf("%q: got %#v, %v", line, got, err)
		}
	}
	for line, want := range map[string]string{
		"\n": "not a JSON object", "null": "not a JSON object", "[]": "not a JSON object", "{}{}": "not a JSON object",
		`{"auths": "1"}`: `"auths" must be a whole number`, `{"auths": 0.5}`: `"auths" must be a whole number`, `{"paused": 1}`: `"paused" must be true or false`,
		`{"state":` + strings.Repeat("[", 100_000): "not a JSON object",
	} {
		if _, err := new(Codec).Response([]byte(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", line, err, want)
		}
	}
}

func FuzzResponse(f *testing.F) {
	f.Add(`{"paused":true,"state":{"b":[1,2.5e3],"a":"\u00e9"}}`)
	f.Add(`{"status":"open","auths":0,"compensations":1,"outcome":{"paid":true}}`)
	f.Fuzz(func(t *testing.T, line string) {
		response, err := new(Codec).Response([]byte(line))
		if err == nil && response.State != canonical(json.RawMessage(response.State)) {
			t.Errorf("the state %s is not in its one form", response.State)
		}
	})
}
