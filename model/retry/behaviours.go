package retry

import (
	"net/http"
	"slices"
	"time"
)

// success ends every explored script, so that a candidate which gives up early has missed it.
var success = Response{Status: http.StatusOK, final: true}

// behaviours lists the ways in which an explored partner fails: the common ones, then the trace's own.
//
// A client cannot tell a failure that charged from one that did not, and the one that charged breaks
// every rule that the other does. So one run, with the charge, stands for both.
func behaviours(trace *Trace) []*Response {
	list := []*Response{
		{Error: Timeout, Charged: true},
		{Error: Reset, Charged: true},
		{Status: http.StatusInternalServerError},
		{Status: http.StatusServiceUnavailable},
		{Status: http.StatusTooManyRequests, Headers: map[string]string{"Retry-After": "5"}},
		{Status: http.StatusServiceUnavailable, Headers: map[string]string{
			"Date": "Sat, 01 Jan 2000 00:00:00 GMT", "Retry-After": "Sat, 01 Jan 2000 00:00:05 GMT"}},
		{Status: http.StatusBadRequest},
		{Status: http.StatusConflict},
	}
	for _, r := range list {
		_ = r.prepare(trace.Conflict == "in-progress", time.Time{}) // these are known to be valid
	}
	for _, own := range trace.Responses {
		if own.succeeded() {
			continue
		}
		i := slices.IndexFunc(list, func(r *Response) bool {
			return r.Status == own.Status && r.Error == own.Error && r.retryAfter.form == own.retryAfter.form
		})
		if i < 0 {
			list = append(list, &own)
			continue
		}
		charged := own.Charged || list[i].Charged
		if own.retryAfter.delay >= list[i].retryAfter.delay {
			list[i] = &own
		}
		list[i].Charged = charged
		if own.Final != nil {
			list[i].Final, list[i].final = own.Final, own.final
		}
	}
	return list
}

// ending is the success that explored scripts end in: the trace's own, whose body a client may need.
func ending(trace *Trace) *Response {
	for i := range trace.Responses {
		if trace.Responses[i].succeeded() {
			return &trace.Responses[i]
		}
	}
	return &success
}
