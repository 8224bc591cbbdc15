package fence

import (
	"encoding/json"
	"errors"
	"reflect"
	"strconv"
	"strings"

	"github.com/fencesim/fencesim/internal/input"
)

// Config is everything that decides which histories exist.
type Config struct {
	Design Design `json:"design" doc:"The design under review. The first value of each choice is the sound default."`
	Bounds Bounds `json:"bounds" doc:"How much happens in one history."`
	Faults Faults `json:"faults" doc:"How often each fault may happen in one history."`
}

// Design is the choices that a reviewer makes. Seal, Advice and Writers are wiring, which holds
// around any gate. The others describe the built-in gate.
type Design struct {
	Fence      string `json:"fence" oneof:"at-append at-gate in-memory none" doc:"Where a label is held against the seal."`
	StaleYes   string `json:"stale-yes" oneof:"drop compensate open-next" doc:"What a yes does when it comes after the seal."`
	Accept     string `json:"accept" oneof:"once every" doc:"Whether a second yes adds a second auth."`
	RepeatOpen string `json:"repeat-open" oneof:"ignore reset" doc:"What an open does to a record that exists."`
	EarlySeal  string `json:"early-seal" oneof:"tombstone ignore" doc:"Whether a seal that finds no record writes one."`
	Token      string `json:"token" oneof:"checked not-on-labels not-on-seals" doc:"Which messages act on the latest generation, whichever they name."`
	Stamp      string `json:"stamp" oneof:"checked ignored" doc:"Whether a yes must carry the hash of the error being judged."`
	Unknown    string `json:"unknown" oneof:"reject accept" doc:"Whether the answer unknown authorizes."`
	Writes     string `json:"writes" oneof:"synced buffered" doc:"Whether a write is on disk before it is answered."`
	Seal       string `json:"seal" oneof:"own-clock after-open after-label" doc:"When the planner may seal."`
	Advice     string `json:"advice" oneof:"none late-yes" doc:"Whether the log tells the planner of a yes that came too late."`
	Writers    string `json:"writers" oneof:"split shared" doc:"Whether the lane can reach the seal writer."`
}

// Bounds limit what happens without any fault.
type Bounds struct {
	Attempts    int      `json:"attempts" min:"1" max:"100000" doc:"Attempts that run side by side."`
	Generations int      `json:"generations" min:"1" max:"1000" doc:"Tries of each attempt."`
	Retries     int      `json:"retries" min:"0" max:"1000" doc:"Times that the planner may send classify again in a generation."`
	Answers     []Answer `json:"answers" min:"1" max:"100" oneof:"yes no unknown misstamped rogue" doc:"What the server may answer."`
}

// Faults are budgets for a whole history.
type Faults struct {
	Duplicates int      `json:"duplicates" min:"0" max:"1000000" doc:"Messages delivered once more."`
	Drops      int      `json:"drops" min:"0" max:"1000000" doc:"Messages to or from the lane that are lost."`
	Strays     int      `json:"strays" min:"0" max:"1000000" doc:"Yes labels that nobody asked for, before their generation is open."`
	Restarts   Restarts `json:"restarts" doc:"Restarts of each node, or one number for all four."`
	Background int      `json:"background" min:"0" max:"1000000" doc:"Runs of a supplied gate's background job."`
}

// Restarts are the budgets of the four nodes.
type Restarts struct {
	Planner int `json:"planner" min:"0" max:"1000000" doc:"The planner keeps its state and sends its messages again."`
	Lane    int `json:"lane" min:"0" max:"1000000" doc:"The lane forgets what it waits for."`
	Server  int `json:"server" min:"0" max:"1000000" doc:"The server forgets its work."`
	Log     int `json:"log" min:"0" max:"1000000" doc:"The log loses its memory and its unfinished calls."`
}

// UnmarshalText reads one number for all four nodes.
func (r *Restarts) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if err != nil || n < 0 || n > 1_000_000 {
		return errors.New("expected a whole number from 0 to 1000000, or one for each of planner, lane, server and log")
	}
	*r = Restarts{n, n, n, n}
	return nil
}

// UnmarshalJSON reads what json.Marshal wrote, which UnmarshalText alone would forbid.
func (r *Restarts) UnmarshalJSON(data []byte) error {
	type plain Restarts
	return json.Unmarshal(data, (*plain)(r))
}

// Default returns the sound design with the faults on, so that an empty scenario is a hard test.
func Default() Config {
	config := Config{
		Bounds: Bounds{Attempts: 1, Generations: 2, Retries: 1, Answers: []Answer{Yes, No, Unknown, Misstamped, Rogue}},
		Faults: Faults{Duplicates: 1, Strays: 1, Restarts: Restarts{1, 1, 1, 1}, Background: 1},
	}
	for _, choice := range config.Design.Choices() {
		config.Design = config.Design.With(choice.Key, choice.Values[0])
	}
	return config
}

// A Choice is one key of a design.
type Choice struct {
	Key, Value string
	// Values are all that it can be. The first is the default.
	Values []string
}

// Choices lists the design's keys in their documented order.
func (d Design) Choices() (choices []Choice) {
	for i, field := range input.Fields(reflect.TypeOf(d)) {
		choices = append(choices, Choice{field.Key, reflect.ValueOf(d).Field(i).String(), strings.Fields(field.Tag.Get("oneof"))})
	}
	return choices
}

// With returns the design with one choice changed.
func (d Design) With(key, value string) Design {
	for i, field := range input.Fields(reflect.TypeOf(d)) {
		if field.Key == key {
			reflect.ValueOf(&d).Elem().Field(i).SetString(value)
		}
	}
	return d
}
