package fence

import (
	"encoding/json"
	"errors"
	"strconv"

	"github.com/fencesim/fencesim/internal/input"
)

// Config is everything that decides which histories exist.
type Config struct {
	Design Design `json:"design" doc:"The design under review. The first value of each choice is the sound default."`
	Bounds Bounds `json:"bounds" doc:"How much happens in one history."`
	Faults Faults `json:"faults" doc:"How often each fault may happen in one history."`

	Contract Contract `json:"contract,omitzero" doc:"Where a supplied gate rightly differs from the plain fence."`
}

// Bounds limit what happens without any fault.
type Bounds struct {
	Attempts    int      `json:"attempts" min:"1" max:"100000" any:"true" doc:"Attempts that run side by side."`
	Generations int      `json:"generations" min:"1" max:"1000" any:"true" doc:"Tries of each attempt."`
	Retries     int      `json:"retries" min:"0" max:"1000" any:"true" doc:"Times that the planner may send classify again in a generation."`
	Answers     []Answer `json:"answers" min:"1" max:"100" oneof:"yes no unknown misstamped rogue" doc:"What the server may answer."`
	// Overlap and Instances are 0 where they are not set.
	Overlap   int `json:"overlap,omitempty" min:"0" max:"1000" zero:"any" doc:"Calls that may be unfinished at once. The default, 0, is any number."`
	Instances int `json:"instances,omitempty" min:"0" max:"8" doc:"Copies of a supplied gate that share its store. The default, 0, is 2 with a store and 1 without."`

	MaxDelay MaxDelay `json:"max-delay,omitempty" doc:"The longest that a message stays in flight, that the server takes to answer, and that a call stays unfinished, such as 10s. The default, none, is no limit."`
	Jumps    int      `json:"jumps,omitempty" min:"0" max:"8" doc:"Jumps of a supplied gate's clock in one history. The default, 0, is 2 for one generation and 1 for more, and up to 2 further ones that would have a new effect."`
	// JumpsBetweenCalls still lets time pass for calls that wait for it.
	JumpsBetweenCalls bool `json:"jumps-between-calls,omitempty" doc:"true: that clock does not jump during a call, unless the call waits for it."`
}

// Faults are budgets for a whole history.
type Faults struct {
	Duplicates int      `json:"duplicates" min:"0" max:"1000000" any:"true" doc:"Messages delivered once more."`
	Drops      int      `json:"drops" min:"0" max:"1000000" any:"true" doc:"Messages to or from the lane that are lost."`
	Strays     int      `json:"strays" min:"0" max:"1000000" any:"true" doc:"Yes labels that nobody asked for, before their generation is open."`
	Restarts   Restarts `json:"restarts" doc:"Restarts of each node, or one number for all four."`
	Background int      `json:"background" min:"0" max:"1000000" any:"true" doc:"Runs of a supplied gate's background job."`
	Actions    int      `json:"actions" min:"0" max:"1000000" any:"true" doc:"Further requests of a supplied gate that has actions."`
	Timeouts   int      `json:"timeouts" min:"0" max:"1000000" any:"true" doc:"Statements on which a service's client library gives up, if it has a timeout."`
}

// Restarts are the budgets of the four nodes.
type Restarts struct {
	Planner int `json:"planner" min:"0" max:"1000000" any:"true" doc:"The planner keeps its state and sends its messages again."`
	Lane    int `json:"lane" min:"0" max:"1000000" any:"true" doc:"The lane forgets what it waits for."`
	Server  int `json:"server" min:"0" max:"1000000" any:"true" doc:"The server forgets its work."`
	Log     int `json:"log" min:"0" max:"1000000" any:"true" doc:"The log loses its memory and its unfinished calls."`
}

// UnmarshalText reads one number for all four nodes.
func (r *Restarts) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if input.IsAny(string(text)) {
		n = Any
	} else if err != nil || n < 0 || n > 1_000_000 {
		return errors.New("expected a whole number from 0 to 1000000 or any, or one for each of planner, lane, server and log")
	}
	*r = Restarts{n, n, n, n}
	return nil
}

// UnmarshalJSON reads what json.Marshal wrote, which UnmarshalText alone would forbid.
func (r *Restarts) UnmarshalJSON(data []byte) error {
	type plain Restarts
	return json.Unmarshal(data, (*plain)(r))
}

// MostCalls is how often one kind of call can reach the log in a history, over all generations, unless
// the gate gives calls up. There are the most of the labels, or else of the actions.
func (c Config) MostCalls() int {
	f := c.Faults
	generations := c.Bounds.Attempts * c.Bounds.Generations
	labels := generations*(1+c.Bounds.Retries) + c.Bounds.Attempts*f.Restarts.Planner + f.Strays + f.Restarts.Log
	return max(labels, f.Actions) + f.Duplicates
}

// Default returns the sound design. Its faults are on, so that a scenario which says nothing of them
// cannot pass for want of any.
func Default() Config {
	return Config{
		Design: soundDesign,
		Bounds: Bounds{Attempts: 1, Generations: 2, Retries: 1, Answers: []Answer{Yes, No, Unknown, Misstamped, Rogue}},
		Faults: Faults{Duplicates: 1, Strays: 1, Restarts: Restarts{1, 1, 1, 1}, Background: 1, Actions: 1, Timeouts: 1},

		Contract: plainContract,
	}
}
