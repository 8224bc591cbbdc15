package capture

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/model/retry"
)

// An exchange is one request and its response, whichever tool recorded it.
type exchange struct {
	method, url string
	key         string
	started     time.Time
	status      int
	failure     string // the recorder's own words for a request that got no status
	header      http.Header
}

// A recording has the parts of a HAR file and of a cassette that a trace needs.
type recording struct {
	Log struct {
		Entries []entry
	}
	Interactions []interaction
}

// An entry is an exchange in a HAR file.
type entry struct {
	StartedDateTime string
	Request         struct {
		Method, URL string
		Headers     pairs
	}
	Response struct {
		Status  any
		Headers pairs
		Error   any `json:"_error"`       // Chrome
		Failure any `json:"_failureText"` // Playwright
	}
}

type pairs []struct{ Name, Value string }

// An interaction is an exchange in a cassette.
type interaction struct {
	Request struct {
		Method  string
		URL     string // go-vcr
		URI     string // vcrpy
		Headers lists
	}
	Response struct {
		Code       int // go-vcr
		Status     any // vcrpy keeps the code in here; go-vcr keeps text
		StatusCode int `json:"status_code" yaml:"status_code"` // vcrpy with httpx
		Headers    lists
	}
}

type lists map[string]any

// read lists a recording's exchanges in the order in which they began. Its errors quote nothing,
// because a recording is not yet redacted.
func read(file string, data []byte) ([]exchange, error) {
	data, err := io.ReadAll(input.Text(bytes.NewReader(data)))
	if err != nil {
		return nil, input.FileError(file, err)
	}
	var r recording
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		err = json.Unmarshal(data, &r)
	} else {
		err = yaml.Unmarshal(data, &r)
	}
	lineAt := func(offset int64) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d: not valid JSON", file, lineAt(syntax.Offset))
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%s:%d: %s is not as a HAR file or a cassette has it", file, lineAt(mismatch.Offset), mismatch.Field)
	}
	if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
		return nil, fmt.Errorf("%s:%d: not a HAR file, nor the YAML of a go-vcr or vcrpy cassette", file, max(syntax.Mark.Line, 1))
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
	for n, i := range r.Interactions {
		if exchanges = append(exchanges, i.exchange()); exchanges[len(exchanges)-1].status == 0 {
			return nil, fmt.Errorf("%s: interactions[%d]: the response has no status code", file, n)
		}
	}
	if err != nil || len(exchanges) == 0 {
		return nil, fmt.Errorf("%s: no requests found; expected a HAR file, or a go-vcr or vcrpy cassette", file)
	}
	return exchanges, nil
}

func (e entry) exchange() (exchange, error) {
	started, err := retry.ParseDate(e.StartedDateTime)
	if err != nil && e.StartedDateTime != "" {
		return exchange{}, fmt.Errorf("startedDateTime: %w", err)
	}
	status, err := strconv.ParseFloat(fmt.Sprint(e.Response.Status), 64)
	if err != nil {
		return exchange{}, errors.New("response.status: expected a number")
	}
	return exchange{
		method: e.Request.Method, url: e.Request.URL, key: keyIn(e.Request.Headers.header()), started: started,
		status: int(status), failure: fmt.Sprint(e.Response.Error, e.Response.Failure), header: e.Response.Headers.header(),
	}, nil
}

func (i interaction) exchange() exchange {
	status := cmp.Or(i.Response.Code, i.Response.StatusCode)
	if nested, ok := i.Response.Status.(map[string]any); ok {
		_, _ = fmt.Sscan(fmt.Sprint(nested["code"]), &status)
	}
	header := i.Response.Headers.header()
	started, _ := http.ParseTime(header.Get("Date"))
	return exchange{
		method: i.Request.Method, url: cmp.Or(i.Request.URL, i.Request.URI), key: keyIn(i.Request.Headers.header()),
		started: started, status: status, header: header,
	}
}

func (p pairs) header() http.Header {
	header := http.Header{}
	for _, pair := range p {
		header.Add(strings.TrimSpace(pair.Name), strings.TrimSpace(pair.Value))
	}
	return header
}

func (l lists) header() http.Header {
	header := http.Header{}
	for name, value := range l {
		if list, ok := value.([]any); ok && len(list) > 0 {
			value = list[0]
		}
		header.Add(strings.TrimSpace(name), strings.TrimSpace(fmt.Sprint(value)))
	}
	return header
}

// keyIn also takes a partner's own name for the header, such as X-Idempotency-Key.
func keyIn(header http.Header) string {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if strings.HasSuffix(name, "Idempotency-Key") {
			return strings.Trim(header.Get(name), `"`)
		}
	}
	return ""
}
