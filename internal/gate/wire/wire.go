// Package wire is the gate protocol: one JSON object a line in each direction.
package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"time"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/verdict"
)

// MaxLine is the limit on a reply, in bytes.
const MaxLine = 1 << 20

// maxRemembered limits a codec's memory, in bytes of lines.
const maxRemembered = 16 << 20

// A Codec remembers the lines that it has met, since a search repeats them all the time.
// The zero value is ready.
type Codec struct {
	requests  map[live.Request][]byte
	responses map[string]live.Response
	size      int
}

// AppendRequest appends the line of a request.
func (c *Codec) AppendRequest(lines []byte, r live.Request) []byte {
	line, known := c.requests[r]
	if !known {
		line = encode(r)
		c.makeRoom(len(line))
		c.requests[r] = line
	}
	return append(append(lines, line...), '\n')
}

func encode(r live.Request) []byte {
	whole := struct {
		live.Request
		Choice *int `json:"choice,omitempty"`
	}{Request: r}
	if r.Chosen {
		whole.Choice = &r.Choice
	}
	line, _ := json.Marshal(whole) // Strings and numbers cannot fail.
	return line
}

// Response reads the line of a reply.
func (c *Codec) Response(line []byte) (live.Response, error) {
	if response, known := c.responses[string(line)]; known {
		return response, nil
	}
	response, err := decode(line)
	if err != nil {
		return response, fmt.Errorf("the gate wrote %.120q, %w", bytes.TrimSpace(line), err)
	}
	if lacks := lacksInHelper.FindStringSubmatch(response.Error); lacks != nil {
		return response, verdict.Gap("the gate cannot use " + lacks[1] + ", as " + OldHelper)
	}
	c.makeRoom(len(line))
	c.responses[string(line)] = response
	return response, nil
}

func (c *Codec) makeRoom(bytes int) {
	c.size += bytes
	if c.requests == nil || c.size > maxRemembered {
		*c = Codec{map[live.Request][]byte{}, map[string]live.Response{}, bytes}
	}
}

// abilities has the words of "can". Any other is ignored.
var abilities = map[string]live.Abilities{
	"invariant": live.CanInvariant, "at_rest": live.CanAtRest, "clock": live.CanClock, "overdue": live.CanOverdue,
	"choose": live.CanChoose, "overlap": live.CanOverlap, "settle": live.CanSettle, "abandon": live.CanAbandon,
	"time_out": live.CanTimeOut,
}

// OldHelper ends the gap of a gate that needs more than the first helpers had.
const OldHelper = "its copy of the helper is too old; replace that with the one that fencesim init writes"

// lacksInHelper matches what Python and Node say when a gate uses a name that those did not have.
var lacksInHelper = regexp.MustCompile(`fencegate(?:' has no attribute '|\.)(choose|Declined)(?:'| is not a)`)

func decode(line []byte) (live.Response, error) {
	var reply struct {
		Result, Status, Did, Gap                     string
		Choices, Call                                int
		Can, Actions                                 []string
		Broken                                       *string
		Declined, Clock                              bool
		Timers                                       []float64
		Auths, Compensations                         *int
		State, Saw, Outcome, Error                   json.RawMessage
		Paused, Blocked, Failed, Unsupported, Marked bool
	}
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	err := json.Unmarshal(line, &reply)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		expected := map[reflect.Kind]string{reflect.Int: "a whole number", reflect.Float64: "a list of numbers", reflect.Bool: "true or false", reflect.String: "a string", reflect.Slice: "a list"}
		return live.Response{}, fmt.Errorf("in which %q must be %s", bytes.ToLower([]byte(wrong.Field)), expected[wrong.Type.Kind()])
	}
	if err != nil || line[0] != '{' {
		return live.Response{}, errors.New("which is not a JSON object: standard output is for replies, so print to standard error")
	}

	response := live.Response{
		Result: reply.Result, Status: reply.Status, Did: reply.Did, Auths: count(reply.Auths), Compensations: count(reply.Compensations),
		State: canonical(reply.State), Paused: reply.Paused, Blocked: reply.Blocked, Failed: reply.Failed, Unsupported: reply.Unsupported,
		Choices: reply.Choices, Call: reply.Call, Gap: reply.Gap, Marked: reply.Marked, Declined: reply.Declined,
	}
	response.Clock = reply.Clock
	response.Timers = timers(reply.Timers)
	response.Actions, err = live.JoinActions(reply.Actions)
	if err != nil {
		return response, fmt.Errorf("but %w", err)
	}
	if reply.Broken != nil {
		response.Broken = cmp.Or(*reply.Broken, "(no text)")
	}
	for _, word := range reply.Can {
		response.Can |= abilities[word]
	}
	if saw := canonical(reply.Saw); saw != "null" {
		response.Saw = saw
	}
	if outcome := canonical(reply.Outcome); outcome != "null" {
		response.Outcome = outcome
	}
	if text := canonical(reply.Error); text != "" && text != "null" {
		_ = json.Unmarshal(reply.Error, &text) // an error that is no string is shown as its JSON
		response.Error = "it reported an error: " + cmp.Or(text, "(no text)")
	}
	return response, nil
}

// timers reads milliseconds. A timer that is more than a century off might as well be at that.
func timers(millis []float64) string {
	const century = 100 * 365 * 24 * time.Hour
	var left []time.Duration
	for _, ms := range millis {
		left = append(left, time.Duration(min(math.Ceil(max(ms, 0)), float64(century.Milliseconds())))*time.Millisecond)
	}
	return live.JoinTimers(left)
}

func count(n *int) live.Count {
	if n == nil {
		return live.Count{}
	}
	return live.Count{N: *n, Given: true}
}

// canonical sorts the keys of valid JSON, and keeps every digit of its numbers.
func canonical(raw json.RawMessage) string {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return ""
	}
	text, _ := json.Marshal(value)
	return string(text)
}
