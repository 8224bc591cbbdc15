package retry

import (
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
		if own.Final == nil {
			own.Final = kept.Final
		}
		if own.RetryAfter().Longest() < kept.RetryAfter().Longest() {
			own.Headers = kept.Headers
		}
		list[i] = prepared(trace, &own)[0]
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

// isLike matches the responses that differ from r at most in how long they ask a client to wait.
func isLike(r *Response) func(*Response) bool {
	return func(other *Response) bool {
		a, b := r.RetryAfter(), other.RetryAfter()
		return r.Status == other.Status && r.Error == other.Error && a.Form == b.Form && a.HasMs == b.HasMs &&
			len(r.RawHeaders) == len(other.RawHeaders)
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
