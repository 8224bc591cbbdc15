// Package capture makes a redacted trace from a HAR file, or from a cassette of VCR, vcrpy or go-vcr.
package capture

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/internal/retry/incident"
	"github.com/fencesim/fencesim/internal/sensitive"
)

// Options pick one operation out of a recording, and say what the recording cannot.
type Options struct {
	Key      string // take the requests with this key; if none has a key, give them this one
	URL      string // take only requests whose URL holds this text
	Budget   int    // default: as many attempts as were recorded
	Conflict string
}

// Import reads a recording and returns the trace of one operation in it. The trace's About
// says what the recording showed that the responses alone do not.
func Import(path string, options Options) (*incident.Trace, error) {
	data, err := input.ReadFile(path, maxRecordingMiB)
	if err != nil {
		return nil, err
	}
	return convert(path, data, options)
}

func convert(file string, data []byte, options Options) (*incident.Trace, error) {
	exchanges, err := read(file, data)
	if err != nil {
		return nil, err
	}
	for i := range exchanges {
		exchanges[i].findKey(options.Key)
	}
	attempts, err := pick(followRedirects(exchanges), options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	// Read back as any trace is, so that nothing comes out that replay would refuse.
	encoded, err := json.Marshal(draft(attempts, options))
	if err != nil {
		return nil, err
	}
	return incident.Parse("the trace made from "+file, encoded)
}

func draft(attempts []exchange, options Options) incident.Trace {
	var key, keyHeader string
	for _, attempt := range attempts {
		key = cmp.Or(key, attempt.key)
		keyHeader = cmp.Or(keyHeader, attempt.keyHeader)
	}
	trace := incident.Trace{
		Format: 1, Key: redactKey(cmp.Or(options.Key, key, "none-needed")),
		Budget: cmp.Or(options.Budget, len(attempts)), Conflict: options.Conflict,
	}
	if keyHeader != incident.DefaultKeyHeader {
		trace.KeyHeader = keyHeader
	}
	if started := attempts[0].started; !started.IsZero() {
		trace.CapturedAt = started.UTC().Format(time.RFC3339)
	}
	var notes []string
	for i, attempt := range attempts {
		response := attempt.response()
		trace.Responses = append(trace.Responses, response)
		for _, remark := range attempt.remarks(key, response) {
			notes = append(notes, fmt.Sprintf("Attempt %d %s.", i+1, remark))
		}
	}
	trace.About = strings.Join(notes, " ")
	return trace
}

// remarks lists what is odd about an attempt at the operation with the given key.
func (e exchange) remarks(key string, response incident.Response) (remarks []string) {
	if e.key == "" && key != "" {
		remarks = append(remarks, "was sent with no idempotency key")
	} else if e.key != key {
		remarks = append(remarks, "was sent with another idempotency key")
	}
	if len(response.RawHeaders) > 0 {
		remarks = append(remarks, "got a malformed Retry-After, which is served but asks for no wait")
	}
	if _, understood := classify(e.failure); response.Error != "" && !understood {
		remarks = append(remarks, "got no answer for a reason that is not known, and is taken for a reset")
	}
	return remarks
}

// redactKey replaces a key that was built from something sensitive. Only its sameness matters.
func redactKey(key string) string {
	if sensitive.InIdentifier(key) {
		return "redacted-key"
	}
	return key
}

func (e exchange) failed() bool { return e.status/100 != 2 }

// causes class a recorder's words for a request that got no answer. The first that matches decides,
// because "connection aborted" is the other side's doing, and a bare "aborted" the client's own.
var causes = []struct{ pattern, kind string }{
	{`time[d _-]*out|deadline|errno (110|60)\b|\b10060\b`, incident.Timeout},
	{`conn\w*[ _]?(was )?abort|reset|refused|closed|disconnect|broken pipe|epipe|hang up|\beof|empty|interrupt|errno (104|54|111|32)\b`, incident.Reset},
	{`abort|cancel`, incident.Timeout},
}

func classify(failure string) (kind string, understood bool) {
	for _, cause := range causes {
		if regexp.MustCompile("(?i)" + cause.pattern).MatchString(failure) {
			return cause.kind, true
		}
	}
	return incident.Reset, false
}

// response keeps only what steers a retry. No body is kept: no detector knows a name or a street.
func (e exchange) response() incident.Response {
	if e.status <= 0 {
		kind, _ := classify(e.failure)
		return incident.Response{Error: kind}
	}
	response := incident.Response{Status: e.status, Headers: map[string]string{}}
	for _, name := range append([]string{"Retry-After", "Retry-After-Ms"}, incident.AdviceHeaders...) {
		if value := e.header.Get(name); value != "" {
			response.Headers[name] = value
		}
	}
	if again, err := strconv.ParseBool(response.RetryAdvice()); err == nil && e.failed() {
		response.Final = new(!again) // the partner's own word outranks its status
	}
	retryAfter := e.header.Get("Retry-After")
	if retryAfter != "" && !incident.IsRetryAfter(retryAfter) {
		// It is kept, because a client that crashes on it may be the incident.
		delete(response.Headers, "Retry-After")
		response.RawHeaders = map[string]string{"Retry-After": retryAfter}
	}
	if _, err := http.ParseTime(retryAfter); err == nil {
		if sent, err := http.ParseTime(e.header.Get("Date")); err == nil {
			response.Headers["Date"] = sent.UTC().Format(http.TimeFormat)
		} else if !e.started.IsZero() {
			response.Headers["Date"] = e.started.UTC().Format(http.TimeFormat)
		}
	}
	return response
}
