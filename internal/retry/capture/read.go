package capture

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/internal/retry/incident"
)

// An exchange is one request and its response, whichever tool recorded it.
type exchange struct {
	method, url    string
	via            []string // the URLs that it was redirected to
	sent           http.Header
	key, keyHeader string
	started        time.Time
	answer
}

type answer struct {
	status  int
	failure string // the recorder's own words for a request that got no status
	header  http.Header
}

// A recording has the parts of a HAR file and of a cassette that a trace needs.
type recording struct {
	Log struct {
		Entries []entry
	}
	Interactions     []interaction // vcrpy and go-vcr
	HTTPInteractions []interaction `json:"http_interactions" yaml:"http_interactions"` // VCR
}

// An entry is an exchange in a HAR file.
type entry struct {
	StartedDateTime string
	Request         struct {
		Method, URL string
		Headers     pairs
	}
	Response struct {
		Status      any
		Headers     pairs
		RedirectURL string
		Error       any `json:"_error"`       // Chrome
		Failure     any `json:"_failureText"` // Playwright
	}
}

// pairs are a HAR file's headers. Some tools write a value as a list or a number.
type pairs []struct {
	Name  string
	Value any
}

// An interaction is an exchange in a cassette.
type interaction struct {
	Request struct {
		Method  string
		URL     string // go-vcr
		URI     string // VCR and vcrpy
		Headers lists
	}
	Response struct {
		Code       any // go-vcr
		Status     any // VCR and vcrpy keep the code in here; go-vcr keeps text
		StatusCode any `json:"status_code" yaml:"status_code"` // vcrpy with httpx
		Headers    lists
	}
	RecordedAt string `json:"recorded_at" yaml:"recorded_at"` // VCR
}

type lists map[string]any

// read lists a recording's exchanges in the order in which they began. Its errors quote nothing,
// because a recording is not yet redacted.
func read(file string, data []byte) ([]exchange, error) {
	data = input.UTF8(data)
	err := withinLimits(file, data)
	if err != nil {
		return nil, err
	}
	var r recording
	if isJSON(data) {
		err = json.Unmarshal(data, &r)
	} else {
		err = unmarshalYAML(data, &r)
	}
	lineAt := func(offset int64) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d: not valid JSON", file, lineAt(syntax.Offset))
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%s:%d: %s is not as a HAR file or a cassette has it", file, lineAt(mismatch.Offset), mismatch.Field)
	}
	if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
		return nil, fmt.Errorf("%s:%d: not a HAR file, nor the YAML of a cassette", file, max(syntax.Mark.Line, 1))
	}
	var exchanges []exchange
	for n, e := range r.Log.Entries {
		exchange, err := e.exchange()
		if err != nil {
			return nil, fmt.Errorf("%s: log.entries[%d].%w", file, n, err)
		}
		exchanges = append(exchanges, exchange)
	}
	slices.SortStableFunc(exchanges, func(a, b exchange) int { return a.started.Compare(b.started) })
	for n, i := range slices.Concat(r.Interactions, r.HTTPInteractions) {
		exchange := i.exchange()
		exchanges = append(exchanges, exchange)
		if exchange.status == 0 {
			return nil, fmt.Errorf("%s: interactions[%d]: the response has no status code", file, n)
		}
	}
	if err != nil || len(exchanges) == 0 {
		return nil, fmt.Errorf("%s: no requests found; expected a HAR file, or a cassette of VCR, vcrpy or go-vcr", file)
	}
	return exchanges, nil
}

// unmarshalYAML also reads the tag !binary, with which Ruby writes a string that has no encoding.
func unmarshalYAML(data []byte, r *recording) error {
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return err
	}
	for nodes := []*yaml.Node{&document}; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Content...) {
		if nodes[0].Tag == "!binary" {
			nodes[0].Tag = "!!binary"
		}
	}
	return document.Load(r, yaml.WithUniqueKeys(false)) // The test for a repeated key takes quadratic time.
}

func (e entry) exchange() (exchange, error) {
	started, err := incident.ParseDate(e.StartedDateTime)
	if err != nil && e.StartedDateTime != "" {
		return exchange{}, fmt.Errorf("startedDateTime: %w", err)
	}
	status, err := strconv.ParseFloat(fmt.Sprint(e.Response.Status), 64)
	if err != nil {
		return exchange{}, errors.New("response.status: expected a number")
	}
	header := e.Response.Headers.header()
	header.Add("Location", e.Response.RedirectURL)
	return exchange{
		method: strings.ToUpper(e.Request.Method), url: e.Request.URL, sent: e.Request.Headers.header(), started: started,
		answer: answer{int(status), fmt.Sprintln(e.Response.Error, e.Response.Failure), header},
	}, nil
}

func (i interaction) exchange() exchange {
	nested, _ := i.Response.Status.(map[string]any)
	var status int
	for _, code := range []any{i.Response.Code, i.Response.StatusCode, nested["code"]} {
		_, _ = fmt.Sscan(fmt.Sprint(code), &status) // one that is absent leaves it as it is
	}
	header := i.Response.Headers.header()
	started, _ := http.ParseTime(cmp.Or(header.Get("Date"), i.RecordedAt))
	return exchange{
		method: strings.ToUpper(i.Request.Method), url: cmp.Or(i.Request.URL, i.Request.URI), sent: i.Request.Headers.header(),
		started: started, answer: answer{status: status, header: header},
	}
}

func (p pairs) header() http.Header {
	header := http.Header{}
	for _, pair := range p {
		add(header, pair.Name, pair.Value)
	}
	return header
}

func (l lists) header() http.Header {
	header := http.Header{}
	for name, value := range l {
		add(header, name, value)
	}
	return header
}

// add takes a header's value as text, a number or a list of them.
func add(header http.Header, name string, value any) {
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			add(header, name, item)
		}
	case float64:
		add(header, name, strconv.FormatFloat(value, 'f', -1, 64))
	default:
		header.Add(strings.TrimSpace(name), strings.TrimSpace(fmt.Sprint(value)))
	}
}
