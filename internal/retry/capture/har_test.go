package capture

import (
	"fmt"
	"strings"
	"testing"
)

// har makes a HAR file from lines of "METHOD URL KEY STATUS MORE". A key of "-" is none, and one
// with a colon also names its header. MORE is a response header as NAME=JSON, or the text of an error.
func har(lines ...string) []byte {
	var entries []string
	for _, line := range lines {
		part := append(strings.SplitN(line, " ", 5), "")
		var sent, more string
		if name, key, named := strings.Cut(part[2], ":"); named {
			sent = fmt.Sprintf(`{"name": %q, "value": %s}`, name, key)
		} else if part[2] != "-" {
			sent = fmt.Sprintf(`{"name": "idempotency-key", "value": %q}`, part[2])
		}
		if name, value, isHeader := strings.Cut(part[4], "="); isHeader {
			more = fmt.Sprintf(`, "headers": [{"name": %q, "value": %s}]`, name, value)
		} else if part[4] != "" {
			more = fmt.Sprintf(`, "_error": %q`, part[4])
		}
		entries = append(entries, fmt.Sprintf(`{"request": {"method": %q, "url": "https://partner.invalid%s", "headers": [%s]}, "response": {"status": %s%s}}`,
			part[0], part[1], sent, part[3], more))
	}
	return fmt.Appendf(nil, `{"log": {"entries": [%s]}}`, strings.Join(entries, ","))
}

func TestImportKeepsTheIncident(t *testing.T) {
	const moved = `POST /a k 307 Location="/v2/a"`
	for name, c := range map[string]struct {
		lines       []string
		options     Options
		want, about string
	}{
		"redirects":                  {lines: []string{moved, "POST /v2/a k 503", moved, "POST /v2/a k 200"}, want: "k of 2; 503; 200"},
		"a chain that sheds the key": {lines: []string{moved, `POST /v2/a k 303 location="../receipt#top"`, "GET /receipt - 200"}, want: "k of 1; 200"},
		"a redirect chosen by --url": {lines: []string{moved, "POST /v2/a k 503"}, options: Options{URL: "/v2"}, want: "k of 1; 503"},
		"a redirect not followed":    {lines: []string{moved, "POST /a k 200"}, want: "k of 2; 307; 200"},
		"a lost key":                 {lines: []string{"POST /a k 503", "POST /a - 200"}, want: "k of 2; 503; 200", about: "Attempt 2 was sent with no idempotency key."},
		"a lost key among others": {lines: []string{"POST /b j 200", "POST /a k 503", "GET /a - 200", "POST /a - 200", "POST /a - 500"},
			want: "k of 2; 503; 200", about: "Attempt 2 was sent with no idempotency key."},
		"a late key":                 {lines: []string{"POST /a - 503", "POST /a k 200"}, want: "k of 2; 503; 200", about: "Attempt 1 was sent with no idempotency key."},
		"other keyless operations":   {lines: []string{"POST /a - 500", "POST /a - 200", "POST /a k 503", "POST /a - 200", "POST /a k 200"}, want: "k of 2; 503; 200"},
		"a changed key":              {lines: []string{"POST /a k 503", "POST /a j 200"}, options: Options{URL: "/a"}, want: "k of 2; 503; 200", about: "Attempt 2 was sent with another idempotency key."},
		"a method that needs no key": {lines: []string{"PUT /a - 503", "PUT /a - 200"}, want: "none-needed of 2; 503; 200"},
		"lists and numbers":          {lines: []string{`POST /a Idempotency-Key:["k"] 429 Retry-After=[2]`}, want: "k of 1; 429, Retry-After 2s"},
		"milliseconds":               {lines: []string{`POST /a k 429 retry-after-ms="1500"`}, want: "k of 1; 429, Retry-After-Ms 1.5s"},
		"a malformed Retry-After": {lines: []string{`POST /a k 503 Retry-After="-1"`}, want: "k of 1; 503",
			about: "Attempt 1 got a malformed Retry-After, which is served but asks for no wait."},
		"an unknown error": {lines: []string{"POST /a k 0 runtime error"}, want: "k of 1; reset",
			about: "Attempt 1 got no answer for a reason that is not known, and is taken for a reset."},
		"a card in the key":      {lines: []string{"POST /a order_4242424242424242 200"}, want: "redacted-key of 1; 200"},
		"a card in groups in it": {lines: []string{"POST /a u7x4242_4242_4242_4242x 200"}, want: "redacted-key of 1; 200"},
		"a timestamp in the key": {lines: []string{"POST /a order_1798884000123456 200"}, want: "order_1798884000123456 of 1; 200"},
	} {
		trace, err := convert("r.har", har(c.lines...), c.options)
		if got := describe(trace, err); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		} else if trace.About != c.about {
			t.Errorf("%s: says %q, want %q", name, trace.About, c.about)
		}
	}
}

func TestTheKeysHeaderIsKept(t *testing.T) {
	for _, header := range []string{"Idempotency-Key", "X-Idempotency-Key", "Paypal-Request-Id"} {
		trace, err := convert("r.har", har("POST /a "+header+`:"k" 200`), Options{Key: "k"})
		if err != nil || trace.HeaderOfKey() != header {
			t.Errorf("%s: %+v, %v", header, trace, err)
		}
	}
}

func TestErrorTexts(t *testing.T) {
	for want, texts := range map[string][]string{
		"timeout": {
			"[Errno 110] Connect call failed", "net::ERR_CONNECTION_TIMED_OUT", "ETIMEDOUT", "context deadline exceeded",
			"ECONNABORTED: timeout of 1000ms exceeded", "net::ERR_ABORTED", "NS_BINDING_ABORTED", "cancelled",
		},
		"reset": {
			"net::ERR_CONNECTION_ABORTED", "Connection aborted.", "net::ERR_CONNECTION_RESET", "net::ERR_EMPTY_RESPONSE",
			"socket hang up", "[Errno 111] Connect call failed", "unexpected EOF",
		},
	} {
		for _, text := range texts {
			trace, err := convert("r.har", har("POST /a k 0 "+text), Options{})
			if got := describe(trace, err); got != "k of 1; "+want || trace.About != "" {
				t.Errorf("%s: got %s, want %s", text, got, want)
			}
		}
	}
}
