package capture

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/model/retry"
)

func describe(trace *retry.Trace, err error) string {
	if err != nil {
		return err.Error()
	}
	text := fmt.Sprint(trace.Key, " of ", trace.Budget)
	for _, response := range trace.Responses {
		text += "; " + response.String()
	}
	return text
}

// The cassettes were recorded by go-vcr 4.0.8 and vcrpy 4.2.1. The one for VCR is written after its documented format.
func TestImport(t *testing.T) {
	const cassette = "order_7731 of 3; 503; 429, Retry-After 2s; 200"
	for file, want := range map[string]string{
		"go-vcr.yaml": cassette, "vcrpy.yaml": cassette, "vcrpy.json": cassette, "vcr.yml": cassette,
		"browser.har": "order_7731 of 4; timeout; reset; 503, Retry-After a date 3s off; 200",
	} {
		trace, err := Import(filepath.Join("testdata", file), Options{})
		if got := describe(trace, err); got != want || trace.CapturedAt == "" {
			t.Fatalf("%s: got %s, want %s", file, got, want)
		}
		written, _ := json.Marshal(trace)
		for _, private := range []string{"ada", "4242", "8f3a91c2", "charges"} {
			if strings.Contains(string(written), private) {
				t.Errorf("%s: the trace holds %q", file, private)
			}
		}
	}
}

func TestPickingOneOperation(t *testing.T) {
	for _, c := range []struct {
		requests string // each URL,KEY,STATUS
		options  Options
		want     string
	}{
		{"/a,k1,503 /a,k2,503 /a,k1,200 /a,k2,200", Options{}, `2 idempotency keys: "k1", "k2"`},
		{"/a,k1,503 /a,k2,500 /a,k1,200 /a,k2,200", Options{Key: "k2", Budget: 5}, "k2 of 5; 500; 200"},
		{"/a,k1,503 /a,k2,200", Options{}, "give --url"},
		{"/a,k1,503 /b,,200 /a,k2,200", Options{URL: "/a"}, "k1 of 2; 503; 200"},
		{"/a,k1,200 /a,k2,200", Options{URL: "/a"}, "2 idempotency keys"},
		{"/a,ada@example.com,200", Options{}, "redacted-key of 1; 200"},
		{"/a,ada@example.com,200", Options{Key: "k"}, `the keys are "redacted-key"`},
		{"/a,,503 /a,,200", Options{}, "no request has an Idempotency-Key"},
		{"/a,,503 /a,,200", Options{Key: "k"}, "k of 2; 503; 200"},
		{"/a,,503 /b,,200", Options{Key: "k"}, "narrow them with --url"},
		{"/a,k,200", Options{URL: "/b"}, "no request's URL"},
	} {
		cassette := "interactions:\n"
		for _, request := range strings.Fields(c.requests) {
			part := strings.Split(request, ",")
			cassette += fmt.Sprintf("- {request: {url: %q, headers: {Idempotency-Key: [%q]}}, response: {code: %s}}\n", part[0], part[1], part[2])
		}
		if got := describe(convert("c.yaml", []byte(cassette), c.options)); !strings.Contains(got, c.want) {
			t.Errorf("%s with %+v: got %s, want %s", c.requests, c.options, got, c.want)
		}
	}
}

func TestThePartnerSaysWhatIsFinal(t *testing.T) {
	const cassette = `interactions:
- {request: {headers: {X-Idempotency-Key: k}}, response: {code: "409", headers: {stripe-should-retry: true}}}
- {request: {headers: {X-Idempotency-Key: k}}, response: {code: 500, headers: {stripe-should-retry: false}}}`
	trace, err := convert("c.yaml", []byte(cassette), Options{})
	if err != nil || trace.Responses[0].IsFinal() || !trace.Responses[1].IsFinal() {
		t.Errorf("%+v, %v", trace, err)
	}
}

func TestBadRecordingsAreNotQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "r: no requests found",
		"{\n\"log\": hunter":             "r:2: not valid JSON",
		`{"log": {"entries": "hunter"}}`: "r:1: Log.Entries is not as",
		`{"log": {"entries": [{"startedDateTime": "hunter"}]}}`:  "r: log.entries[0].startedDateTime: expected a date",
		`{"log": {"entries": [{"response": {"status": null}}]}}`: "r: log.entries[0].response.status: expected a number",
		"interactions: hunter":                "r:1: not a HAR file",
		"interactions: [{request: {url: a}}]": "r: interactions[0]: the response has no status",
	} {
		if got := describe(convert("r", []byte(text), Options{})); !strings.HasPrefix(got, want) || strings.Contains(got, "hunter") {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestARecordingOfTooManyPartsIsRefused(t *testing.T) {
	for _, text := range []string{
		`{"log": {"entries": [` + strings.Repeat("{},", maxRequests) + "{}]}}",
		"interactions: [" + strings.Repeat("a,", maxYAMLValues+1) + "a]",
	} {
		if _, err := convert("large", []byte(text), Options{}); err == nil || !strings.Contains(err.Error(), "more than the limit") {
			t.Errorf("%.20s: got %v", text, err)
		}
	}
}

func FuzzConvert(f *testing.F) {
	files, _ := filepath.Glob("testdata/*.*")
	for _, file := range files {
		data, _ := os.ReadFile(file)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if trace, err := convert("recording", data, Options{}); err == nil && (trace.Key == "" || len(trace.Responses) == 0) {
			t.Errorf("made %+v", trace)
		}
	})
}
