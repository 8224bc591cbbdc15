package incident

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// The ways in which a call can end with no status.
const (
	Timeout = "timeout"
	Reset   = "reset"
)

// A Response is what the partner does with one call.
type Response struct {
	Status     int               `json:"status,omitempty" min:"200" max:"599"`
	Error      string            `json:"error,omitempty" oneof:"timeout reset"`
	Headers    map[string]string `json:"headers,omitempty"`
	RawHeaders map[string]string `json:"raw_headers,omitempty"` // served, but they ask nothing of a client
	Body       any               `json:"body,omitempty"`        // text, or any JSON value
	Charged    bool              `json:"charged,omitempty"`     // the call took effect although it failed
	Final      *bool             `json:"final,omitempty"`       // overrides what the status usually means
	Optional   bool              `json:"optional,omitempty"`    // a client may retry or give up

	final      bool
	body       string
	retryAfter RetryAfter
}

// Prepare checks a response and works out what it means in a trace. Parse does so for the trace's own.
func (r *Response) Prepare(trace *Trace) (err error) {
	if (r.Status == 0) == (r.Error == "") {
		return errors.New(`give either a status or an error ("timeout" or "reset")`)
	}
	if r.Error != "" && len(r.Headers)+len(r.RawHeaders) > 0 {
		return fmt.Errorf("a %s has no headers", r.Error)
	}
	r.body, err = bodyText(r.Body)
	if err != nil {
		return errors.New("body: expected text or a JSON value")
	}
	r.Headers, err = canonical(r.Headers)
	if err != nil {
		return fmt.Errorf("headers: %w", err)
	}
	r.RawHeaders, err = canonical(r.RawHeaders)
	if err != nil {
		return fmt.Errorf("raw_headers: %w", err)
	}
	r.retryAfter, err = readRetryAfter(r.Headers, trace.capturedToTheSecond())
	r.final = !r.isTransient(trace)
	return err
}

func bodyText(body any) (string, error) {
	if text, ok := body.(string); ok || body == nil {
		return text, nil
	}
	encoded, err := json.Marshal(body)
	return string(encoded), err
}

func canonical(written map[string]string) (map[string]string, error) {
	headers := map[string]string{}
	for _, spelling := range slices.Sorted(maps.Keys(written)) {
		name := http.CanonicalHeaderKey(strings.TrimSpace(spelling))
		if _, again := headers[name]; again {
			return nil, fmt.Errorf("%q is there twice", name)
		}
		headers[name] = strings.TrimSpace(written[spelling])
	}
	return headers, nil
}

func (r *Response) isTransient(trace *Trace) bool {
	if r.Final != nil {
		return !*r.Final
	}
	switch r.Status {
	case 0, http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
		return true
	case http.StatusConflict:
		return r.Optional || trace.Conflict == "in-progress"
	case http.StatusRequestEntityTooLarge:
		return r.Optional || r.retryAfter.Given() // RFC 9110, section 15.5.14
	}
	return r.Optional || r.Status >= 500
}

// IsFinal says whether the operation is over, for good or ill, so that a retry is wrong.
func (r *Response) IsFinal() bool { return r.final }

// NeedsRetry says whether it is wrong to give up here. After a 501 it is not, unless the trace says
// so: the server lacks what the request needs (RFC 9110, section 15.6.2).
func (r *Response) NeedsRetry() bool {
	return !r.final && !r.Optional && (r.Status != http.StatusNotImplemented || r.Final != nil)
}

// Succeeded says whether the response tells the client that the operation was carried out.
func (r *Response) Succeeded() bool { return r.Status/100 == 2 && r.final }

// RetryAfter is the wait that the response asks for.
func (r *Response) RetryAfter() RetryAfter { return r.retryAfter }

// AdviceHeaders are those in which a partner says "true" or "false" to a retry.
var AdviceHeaders = []string{"Stripe-Should-Retry", "X-Should-Retry"}

// RetryAdvice is the value of the first of the AdviceHeaders that the response has, or "".
func (r *Response) RetryAdvice() string {
	for _, name := range AdviceHeaders {
		if advice := r.Headers[name]; advice != "" {
			return advice
		}
	}
	return ""
}

// Text is the body to send.
func (r *Response) Text() string { return r.body }

// String names the response in a few words, such as "429, Retry-After 5s".
func (r *Response) String() string {
	if r == Exhausted {
		return "599, trace exhausted"
	}
	text := cmp.Or(r.Error, strconv.Itoa(r.Status)) + r.retryAfter.suffix()
	if advice := r.RetryAdvice(); advice != "" {
		text += fmt.Sprintf(", Should-Retry %.10q", advice)
	}
	if r.Charged {
		text += " that charged"
	}
	return text
}

// NoStatus is what a candidate that expects a status gets for a timeout, a reset or an exhausted trace.
const NoStatus = 599

// Exhausted answers every call past the end of a trace.
var Exhausted = &Response{Status: NoStatus, body: "trace exhausted"}
