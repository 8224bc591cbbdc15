package partner

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"log"
	"mime"
	"net"
	"net/http"
	"time"

	"github.com/fencesim/fencesim/internal/retry/incident"
)

const maxBodyBytes = 64 << 20

// A Request is one call as the partner sees it.
type Request struct {
	Key            string
	OtherKeyHeader string // a header that the partner does not read, but that looks meant for the key
	Method, Target string // empty for a call that is no HTTP request
	Reused         bool   // its connection had carried a request before
	Body           Digest
	Now            time.Time // on the candidate's own calendar
}

// A Digest stands for a body, which is compared but never kept.
type Digest struct {
	Size int
	Sum  [sha256.Size]byte
}

type (
	usedKey   struct{} // in a connection's context: whether it has carried a request
	reusedKey struct{} // in a request's context: whether that was so before this one
)

// HTTPServer makes a quiet server for a handler, on whose requests ReadRequest can tell a reused connection.
func HTTPServer(handler http.Handler) *http.Server {
	return &http.Server{
		ErrorLog: log.New(io.Discard, "", 0),
		ConnContext: func(ctx context.Context, _ net.Conn) context.Context {
			return context.WithValue(ctx, usedKey{}, new(bool))
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			used := r.Context().Value(usedKey{}).(*bool)
			ctx := context.WithValue(r.Context(), reusedKey{}, *used)
			*used = true
			handler.ServeHTTP(w, r.WithContext(ctx))
		}),
	}
}

// ReadRequest consumes an HTTP request. A body that breaks off counts as far as it got.
func (p *Partner) ReadRequest(r *http.Request) Request {
	request := Request{Key: r.Header.Get(p.Trace.HeaderOfKey()), Method: r.Method, Target: r.URL.RequestURI(), Body: ReadBody(r)}
	request.Reused, _ = r.Context().Value(reusedKey{}).(bool)
	if request.Key == "" {
		request.OtherKeyHeader = incident.FindKeyHeader(r.Header, p.Trace.Key)
	}
	return request
}

// ReadBody consumes a request's body. The sum leaves out multipart boundaries, because clients draw a new one each time.
func ReadBody(r *http.Request) (digest Digest) {
	body, _ := io.ReadAll(io.LimitReader(r.Body, maxBodyBytes))
	digest.Size = len(body)
	if _, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); params["boundary"] != "" {
		body = bytes.ReplaceAll(body, []byte(params["boundary"]), nil)
	}
	sum := sha256.New()
	sum.Write(body)
	rest, _ := io.Copy(sum, r.Body)
	digest.Size += int(rest)
	if digest.Size > 0 {
		sum.Sum(digest.Sum[:0])
	}
	return digest
}

// An Answer is a response as it is served at one moment.
type Answer struct {
	*incident.Response
	Attempt int // counted from 1
	Now     time.Time
}

// Header gives the headers to send, with their dates moved to the candidate's calendar. It leaves
// out those that describe the captured connection, and those that could lead a client to another host.
func (a Answer) Header() http.Header {
	header := http.Header{}
	for _, headers := range []map[string]string{a.RawHeaders, a.Headers} {
		for name, value := range headers {
			header.Set(name, value)
		}
	}
	for _, name := range []string{"Content-Length", "Content-Encoding", "Transfer-Encoding", "Connection", "Location", "Alt-Svc", "Refresh"} {
		delete(header, name)
	}
	if _, isText := a.Body.(string); !isText && a.Body != nil && header["Content-Type"] == nil {
		header.Set("Content-Type", "application/json")
	}
	header.Set("Date", a.Now.UTC().Format(http.TimeFormat))
	if asked := a.RetryAfter(); asked.Form == incident.AsDate {
		header.Set("Retry-After", a.Now.Add(asked.Delay).UTC().Format(http.TimeFormat))
	}
	return header
}
