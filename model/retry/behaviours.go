package retry

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/fencesim/fencesim/internal/retry/incident"
)

// behaviours lists the failures that are explored in every order: the common ones, then the trace's own.
//
// A client cannot tell a failure that charged from one that did not, and the one that charged breaks
// every rule that the other does. So one run, with the charge, stands for both.
func behaviours(trace *Trace) []*Response {
	list := prepared(trace,
		&Response{Error: incident.Timeout, Charged: true},
		&Response{Error: incident.Reset, Charged: true},
		&Response{Status: http.StatusInternalServerError},
		&Response{Status: http.StatusServiceUnavailable},
		&Response{Status: http.StatusTooManyRequests, Headers: map[string]string{"Retry-After": "5"}},
		&Response{Status: http.StatusServiceUnavailable, Headers: map[string]string{
			"Date": "Sat, 01 Jan 2000 00:00:00 GMT", "Retry-After": "Sat, 01 Jan 2000 00:00:05 GMT"}},
		&Response{Status: http.StatusBadRequest},
		&Response{Status: http.StatusConflict},
	)
	for _, own := range trace.Responses {
		if own.Succeeded() {
			continue
		}
		i := slices.IndexFunc(list, isLike(&own))
		if i < 0 {
			list = append(list, &own)
			continue
		}
		kept := list[i]
		own.Charged = own.Charged || kept.Charged
		if own.Final == nil && lookOf(&own) == lookOf(kept) {
			own.Final = kept.Final
		}
		if own.RetryAfter().Longest() < kept.RetryAfter().Longest() {
			own.Headers = withWaitOf(kept, own.Headers)
		}
		list[i] = prepared(trace, &own)[0]
	}
	return list
}

// waitHeaders say how long a client should wait.
var waitHeaders = []string{"Retry-After", "Retry-After-Ms", "Date"}

func withWaitOf(other *Response, headers map[string]string) map[string]string {
	headers = maps.Clone(headers)
	for _, name := range waitHeaders {
		delete(headers, name)
		if value, given := other.Headers[name]; given {
			headers[name] = value
		}
	}
	return headers
}

// lookOf is all by which a client can tell one response from another, but for the length of its wait.
func lookOf(r *Response) string {
	headers := maps.Clone(r.Headers)
	maps.DeleteFunc(headers, func(name, _ string) bool { return slices.Contains(waitHeaders, name) })
	asked := r.RetryAfter()
	return fmt.Sprintf("%d %s %d %t %q %q %q", r.Status, r.Error, asked.Form, asked.HasMs, headers, r.RawHeaders, r.Text())
}

// variants lists the trace's failures that a client can tell from the behaviour of their kind, as by
// an error code in the body. A client may well act on that, so each is tried once in each position.
func variants(trace *Trace, behaviours []*Response) (list []*Response) {
	seen := map[string]bool{}
	for _, behaviour := range behaviours {
		seen[lookOf(behaviour)] = true
	}
	for _, own := range trace.Responses {
		if look := lookOf(&own); !own.Succeeded() && !seen[look] {
			seen[look] = true
			list = append(list, &own)
		}
	}
	return list
}

// rareFailures lists every transient status that the behaviours lack. There are too many to try in
// every order, so each is tried once in each position.
//
// Sound clients differ on which of these they retry, so a client may give up on them, unless they
// are the everyday errors of a gateway or a rate limit. If it does retry, every rule applies.
func rareFailures(trace *Trace, behaviours []*Response) []*Response {
	list := []*Response{
		{Status: http.StatusBadGateway},
		{Status: http.StatusGatewayTimeout},
		{Status: http.StatusTooManyRequests},
		{Status: http.StatusRequestTimeout, Optional: true},
		{Status: http.StatusTooEarly, Optional: true},
		{Status: http.StatusRequestEntityTooLarge, Optional: true, Headers: map[string]string{"Retry-After": "5"}},
		{Status: http.StatusNotImplemented},
	}
	for status := http.StatusHTTPVersionNotSupported; status <= 599; status++ {
		list = append(list, &Response{Status: status, Optional: true})
	}
	return slices.DeleteFunc(prepared(trace, list...), func(r *Response) bool {
		return slices.ContainsFunc(behaviours, isLike(r))
	})
}

// isLike matches the responses of r's kind: those with its status, its way to name a wait, and its advice on a retry.
func isLike(r *Response) func(*Response) bool {
	return func(other *Response) bool {
		a, b := r.RetryAfter(), other.RetryAfter()
		return r.Status == other.Status && r.Error == other.Error && a.Form == b.Form && a.HasMs == b.HasMs &&
			len(r.RawHeaders) == len(other.RawHeaders) && r.RetryAdvice() == other.RetryAdvice()
	}
}

// prepared readies responses that are known to be valid.
func prepared(trace *Trace, responses ...*Response) []*Response {
	for _, r := range responses {
		_ = r.Prepare(trace)
	}
	return responses
}

// ending is the success that every explored script ends in, so that a candidate which gives up early
// has missed it. It is the trace's own if there is one, because a client may need its body.
func ending(trace *Trace) *Response {
	for i := range trace.Responses {
		if trace.Responses[i].Succeeded() {
			return &trace.Responses[i]
		}
	}
	return prepared(trace, &Response{Status: http.StatusOK})[0]
}
