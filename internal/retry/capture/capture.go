// Package capture makes a redacted trace from a HAR file, or from a go-vcr or vcrpy cassette.
package capture

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/internal/sensitive"
	"github.com/fencesim/fencesim/model/retry"
)

const maxRecordingMiB = 256

// Options pick one operation out of a recording, and say what the recording cannot.
type Options struct {
	Key      string // take the requests with this key; if none has a key, give them this one
	URL      string // take only requests whose URL holds this text
	Budget   int    // default: as many attempts as were recorded
	Conflict string
}

// Import reads a recording and returns the trace of one operation in it.
func Import(path string, options Options) (*retry.Trace, error) {
	data, err := input.ReadFile(path, maxRecordingMiB)
	if err != nil {
		return nil, err
	}
	return convert(path, data, options)
}

func convert(file string, data []byte, options Options) (*retry.Trace, error) {
	exchanges, err := read(file, data)
	if err != nil {
		return nil, err
	}
	attempts, err := pick(exchanges, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	draft := retry.Trace{
		Format: 1, Key: redactKey(cmp.Or(options.Key, attempts[0].key)),
		Budget: cmp.Or(options.Budget, len(attempts)), Conflict: options.Conflict,
	}
	if started := attempts[0].started; !started.IsZero() {
		draft.CapturedAt = started.UTC().Format(time.RFC3339)
	}
	for _, attempt := range attempts {
		draft.Responses = append(draft.Responses, attempt.response())
	}
	// Read back as any trace is, so that nothing comes out that replay would refuse.
	encoded, err := json.Marshal(draft)
	if err != nil {
		return nil, err
	}
	return retry.Parse("the trace made from "+file, encoded)
}

// pick finds the attempts of one operation.
func pick(exchanges []exchange, options Options) ([]exchange, error) {
	exchanges = slices.DeleteFunc(exchanges, func(e exchange) bool {
		return strings.EqualFold(e.method, http.MethodOptions) || !strings.Contains(e.url, options.URL)
	})
	var keys []string
	byKey := map[string][]exchange{}
	for _, e := range exchanges {
		if e.key == "" {
			continue
		}
		if byKey[e.key] = append(byKey[e.key], e); len(byKey[e.key]) == 1 {
			keys = append(keys, e.key)
		}
	}
	failed := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !byKey[key][0].failed() })
	switch {
	case len(exchanges) == 0:
		return nil, errors.New("no request's URL holds the text of --url")
	case len(keys) == 0 && options.Key == "":
		return nil, errors.New("no request has an Idempotency-Key header; if the key travels some other way, give it with --key")
	case len(keys) == 0 && isOneOperation(exchanges):
		return exchanges, nil
	case len(keys) == 0:
		return nil, errors.New("the requests are not the attempts of one operation; narrow them with --url")
	case options.Key != "" && byKey[options.Key] == nil:
		return nil, fmt.Errorf("no request has the key of --key; the keys are %s", listKeys(keys))
	case options.Key != "":
		return byKey[options.Key], nil
	case len(keys) == 1:
		return byKey[keys[0]], nil
	case options.URL != "" && isOneOperation(exchanges): // a client that changed its key
		return exchanges, nil
	case len(failed) == 1 && len(byKey[failed[0]]) > 1:
		return byKey[failed[0]], nil
	}
	return nil, fmt.Errorf("the requests have %d idempotency keys: %s\npick one with --key or, if the client changed its key as it retried, give --url",
		len(keys), listKeys(keys))
}

// isOneOperation says whether the requests are alike, and only the last can have succeeded.
func isOneOperation(exchanges []exchange) bool {
	last := exchanges[len(exchanges)-1]
	return !slices.ContainsFunc(exchanges[:len(exchanges)-1], func(e exchange) bool {
		return !e.failed() || e.method != last.method || e.url != last.url
	})
}

func listKeys(keys []string) string {
	const most = 10
	var shown []string
	for _, key := range keys[:min(len(keys), most)] {
		shown = append(shown, fmt.Sprintf("%.80q", redactKey(key)))
	}
	if len(keys) > most {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}

// redactKey replaces a key that was built from something sensitive. Only its sameness matters.
func redactKey(key string) string {
	if sensitive.InText(key) != "" {
		return "redacted-key"
	}
	return key
}

func (e exchange) failed() bool { return e.status/100 != 2 }

// response keeps only what steers a retry. No body is kept: no detector knows a name or a street.
func (e exchange) response() retry.Response {
	if e.status <= 0 {
		if cause := strings.ToLower(e.failure); strings.Contains(cause, "time") || strings.Contains(cause, "abort") {
			return retry.Response{Error: retry.Timeout}
		}
		return retry.Response{Error: retry.Reset}
	}
	response := retry.Response{Status: e.status, Headers: map[string]string{}}
	for _, name := range []string{"Retry-After", "Retry-After-Ms", "Stripe-Should-Retry", "X-Should-Retry"} {
		if value := e.header.Get(name); value != "" {
			response.Headers[name] = value
		}
	}
	if again, err := strconv.ParseBool(cmp.Or(e.header.Get("Stripe-Should-Retry"), e.header.Get("X-Should-Retry"))); err == nil && e.failed() {
		response.Final = new(!again) // the partner's own word outranks its status
	}
	if _, err := http.ParseTime(e.header.Get("Retry-After")); err == nil {
		if sent, err := http.ParseTime(e.header.Get("Date")); err == nil {
			response.Headers["Date"] = sent.UTC().Format(http.TimeFormat)
		} else if !e.started.IsZero() {
			response.Headers["Date"] = e.started.UTC().Format(http.TimeFormat)
		}
	}
	return response
}
