// Package timing puts the fence protocol on a virtual clock: what takes how long, what a history
// costs, and what a log of it would say.
package timing

import (
	"encoding/json"

	"github.com/fencesim/fencesim/sim/timed"
)

// Timing is how long things take and how often faults strike. It decides how likely a history is,
// never which histories exist.
type Timing struct {
	Seal         timed.Delay `json:"seal" doc:"The planner's seal timer. It starts with the generation or, under after-open, at opened."`
	Retry        timed.Delay `json:"retry" doc:"The planner's timer for sending classify again."`
	Answer       timed.Delay `json:"answer" doc:"The time that the server takes to answer."`
	Append       timed.Delay `json:"append" doc:"From a label's arrival to its append, and each pause of a supplied gate."`
	Flush        timed.Delay `json:"flush" doc:"From a buffered write to the flush, and between runs of a supplied gate's background job."`
	Network      timed.Delay `json:"network" doc:"The delay of a message."`
	Compensation timed.Delay `json:"compensation" doc:"An outside call that compensates, where design.compensation makes one."`
	Links        Links       `json:"links,omitzero" doc:"Delays of single links, in place of network."`
	Redelivery   timed.Delay `json:"redelivery" doc:"From a message's delivery to that of its duplicate."`
	Uptime       Uptime      `json:"uptime" doc:"The time until a node next restarts, or one delay for all four."`
	Downtime     timed.Delay `json:"downtime" doc:"How long a restart takes. The node's messages and timers wait."`
	Rates        Rates       `json:"rates" doc:"The chance at each delivery or, for a stray, in each generation, while the budget under faults lasts."`
	Answers      Mix         `json:"answers" doc:"The weight of each answer, among those that bounds.answers allows."`
}

// Links are the six ways that a message can take.
type Links struct {
	PlannerToLog  timed.Delay `json:"planner-to-log,omitempty" doc:"For open and seal."`
	LogToPlanner  timed.Delay `json:"log-to-planner,omitempty" doc:"For opened, sealed, late-yes and decided."`
	PlannerToLane timed.Delay `json:"planner-to-lane,omitempty" doc:"For classify."`
	LaneToServer  timed.Delay `json:"lane-to-server,omitempty" doc:"For infer."`
	ServerToLane  timed.Delay `json:"server-to-lane,omitempty" doc:"For answer."`
	LaneToLog     timed.Delay `json:"lane-to-log,omitempty" doc:"For label, and for a stray."`
}

// Uptime is how long each node runs between restarts.
type Uptime struct {
	Planner timed.Delay `json:"planner" doc:"The planner's time between restarts."`
	Lane    timed.Delay `json:"lane" doc:"The lane's time between restarts."`
	Server  timed.Delay `json:"server" doc:"The server's time between restarts."`
	Log     timed.Delay `json:"log" doc:"The log's time between restarts."`
}

// UnmarshalText reads one delay for all four nodes.
func (u *Uptime) UnmarshalText(text []byte) error {
	var all timed.Delay
	err := all.UnmarshalText(text)
	*u = Uptime{all, all, all, all}
	return err
}

// UnmarshalJSON reads what json.Marshal wrote, which UnmarshalText alone would forbid.
func (u *Uptime) UnmarshalJSON(data []byte) error {
	type plain Uptime
	return json.Unmarshal(data, (*plain)(u))
}

// Rates are the chances of the faults that strike a message or a generation.
type Rates struct {
	Duplicates float64 `json:"duplicates" min:"0" max:"1" doc:"That a delivered message comes once more."`
	Drops      float64 `json:"drops" min:"0" max:"1" doc:"That a message to or from the lane is lost."`
	Strays     float64 `json:"strays" min:"0" max:"1" doc:"That a stray label sets out for a generation at the start."`
}

// A Mix weighs the server's answers.
type Mix struct {
	Yes        float64 `json:"yes" min:"0" max:"1000000" doc:"The weight of yes."`
	No         float64 `json:"no" min:"0" max:"1000000" doc:"The weight of no."`
	Unknown    float64 `json:"unknown" min:"0" max:"1000000" doc:"The weight of unknown."`
	Misstamped float64 `json:"misstamped" min:"0" max:"1000000" doc:"The weight of a yes about another error."`
	Rogue      float64 `json:"rogue" min:"0" max:"1000000" doc:"The weight of a seal sent by the lane."`
}

// Default is a fast network, and a slow model on a server that restarts often.
func Default() Timing {
	return Timing{
		Seal:         "2s",
		Retry:        "1500ms",
		Answer:       "median 800ms p99 5s tail 1% 10s",
		Append:       "median 5ms p99 50ms",
		Flush:        "200ms",
		Network:      "median 5ms p99 50ms",
		Compensation: "median 80ms p99 800ms",
		Redelivery:   "100ms to 3s",
		Uptime:       Uptime{Planner: "mean 10m", Lane: "mean 5m", Server: "mean 1m", Log: "mean 10m"},
		Downtime:     "500ms to 2s",
		Rates:        Rates{Duplicates: 0.02, Drops: 0.01, Strays: 0.01},
		Answers:      Mix{Yes: 50, No: 38, Unknown: 10, Misstamped: 1, Rogue: 1},
	}
}
