package retry

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The ways in which a call can end with no status.
const (
	Timeout = "timeout"
	Reset   = "reset"
)

// NoStatus is what a candidate that expects a status gets for a timeout, a reset or an exhausted trace.
const NoStatus = 599

// A Response is what the partner does with one call.
type Response struct {
	Status  int               `json:"status,omitempty" min:"200" max:"599"`
	Error   string            `json:"error,omitempty" oneof:"timeout reset"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    any               `json:"body,omitempty"`    // text, or any JSON value
	Charged bool              `json:"charged,omitempty"` // the call took effect although it failed
	Final   *bool             `json:"final,omitempty"`   // overrides what the status usually means

	final      bool
	body       string
	retryAfter retryAfter
}

// A retryAfter is a Retry-After header as a delay, so that a date keeps its meaning on any clock.
type retryAfter struct {
	form  retryAfterForm
	delay time.Duration
}

type retryAfterForm int

const (
	absent retryAfterForm = iota
	inSeconds
	asDate
)

const maxRetryAfter = 365 * 24 * time.Hour

// exhausted answers every call past the end of a trace.
var exhausted = Response{Status: NoStatus, body: "trace exhausted"}

func (r *Response) prepare(conflictInProgress bool, captured time.Time) error {
	if (r.Status == 0) == (r.Error == "") {
		return errors.New(`give either a status or an error ("timeout" or "reset")`)
	}
	if r.Error != "" && len(r.Headers) > 0 {
		return fmt.Errorf("a %s has no headers", r.Error)
	}
	switch r.Status {
	case 0, http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
		r.final = false
	case http.StatusConflict:
		r.final = !conflictInProgress
	default:
		r.final = r.Status < 500
	}
	if r.Final != nil {
		r.final = *r.Final
	}
	if text, ok := r.Body.(string); ok || r.Body == nil {
		r.body = text
	} else if encoded, err := json.Marshal(r.Body); err == nil {
		r.body = string(encoded)
	} else {
		return errors.New("body: expected text or a JSON value")
	}
	headers := map[string]string{}
	for _, written := range slices.Sorted(maps.Keys(r.Headers)) {
		name := http.CanonicalHeaderKey(strings.TrimSpace(written))
		if _, again := headers[name]; again {
			return fmt.Errorf("headers: %q is there twice", name)
		}
		headers[name] = strings.TrimSpace(r.Headers[written])
	}
	r.Headers = headers
	return r.readRetryAfter(captured)
}

func (r *Response) readRetryAfter(captured time.Time) error {
	value, present := r.Headers["Retry-After"]
	if !present {
		return nil
	}
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		r.retryAfter = retryAfter{inSeconds, time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))}
		return nil
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return errors.New(`headers.Retry-After: expected seconds, or a date such as "Sat, 02 Jan 2027 10:00:05 GMT"`)
	}
	sent, err := http.ParseTime(r.Headers["Date"])
	if err != nil && captured.IsZero() {
		return errors.New("headers.Retry-After is a date, and nothing says how far off it was: " +
			"give the response a Date header, or the trace a captured_at with a time of day")
	}
	if err != nil {
		sent = captured.Truncate(time.Second)
	}
	r.retryAfter = retryAfter{asDate, min(max(date.Sub(sent), 0), maxRetryAfter)}
	return nil
}

// IsFinal says whether the operation is over, for good or ill, so that a retry is wrong.
func (r *Response) IsFinal() bool { return r.final }

func (r *Response) succeeded() bool { return r.Status/100 == 2 && r.final }

// String names the response in a few words, such as "429, Retry-After 5s".
func (r *Response) String() string {
	text := r.Error
	if r == &exhausted {
		text = "599, trace exhausted"
	} else if text == "" {
		text = strconv.Itoa(r.Status)
	}
	switch r.retryAfter.form {
	case inSeconds:
		text += fmt.Sprintf(", Retry-After %v", r.retryAfter.delay)
	case asDate:
		text += fmt.Sprintf(", Retry-After a date %v off", r.retryAfter.delay)
	}
	if r.Charged {
		text += " that charged"
	}
	return text
}

// An Answer is a response as it is served at one moment.
type Answer struct {
	*Response
	Attempt int // counted from 1
	now     time.Time
}

// Text is the body to send.
func (a Answer) Text() string { return a.body }

// Header gives the headers to send, with their dates moved to the candidate's calendar. It leaves
// out those that describe the captured connection, and those that could lead a client to another host.
func (a Answer) Header() http.Header {
	header := make(http.Header, len(a.Headers)+1)
	for name, value := range a.Headers {
		switch name {
		case "Content-Length", "Content-Encoding", "Transfer-Encoding", "Connection", "Location", "Alt-Svc", "Refresh":
		default:
			header[name] = []string{value}
		}
	}
	if _, isText := a.Body.(string); !isText && a.Body != nil && header["Content-Type"] == nil {
		header["Content-Type"] = []string{"application/json"}
	}
	header["Date"] = []string{a.now.UTC().Format(http.TimeFormat)}
	if a.retryAfter.form == asDate {
		header["Retry-After"] = []string{a.now.Add(a.retryAfter.delay).UTC().Format(http.TimeFormat)}
	}
	return header
}

// demand is how long the served Retry-After asks the candidate to wait. A date holds whole seconds.
func (a Answer) demand() time.Duration {
	if a.retryAfter.form == asDate {
		return max(a.retryAfter.delay-time.Duration(a.now.Nanosecond()), 0)
	}
	return a.retryAfter.delay
}
