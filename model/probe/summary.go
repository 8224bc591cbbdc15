package probe

import (
	"io"

	"github.com/fencesim/fencesim/internal/stats"
)

// A Summary is what one file shows. Its counts are of requests, unless they say otherwise.
type Summary struct {
	File string `json:"file"`

	Requests           int     `json:"requests"`
	SuccessRate        float64 `json:"success_rate"`
	AttemptsPerRequest float64 `json:"attempts_per_request"`
	GiveUp             int     `json:"give_up"`
	// ReshapedRetries is how many requests list other payload keys in their second attempt than in their first.
	ReshapedRetries int `json:"reshaped_retries"`

	ReshapedByCause Causes    `json:"reshaped_by_cause"`
	Intervals       Intervals `json:"intervals"`

	Succeeded  int `json:"succeeded"`
	Retried    int `json:"retried"`
	Recovered  int `json:"recovered"`  // succeeded on a retry
	Unfinished int `json:"unfinished"` // the last row says retry
	// LateRerolls is how many requests were first re-rolled after their second attempt.
	LateRerolls int `json:"late_rerolls"`
	// ChangedRequests and RepeatedAnswers are nil if no row has the hash that would show them.
	ChangedRequests *int `json:"changed_requests"`
	RepeatedAnswers *int `json:"repeated_answers"`
	// ChangedAfterError is how many requests changed right after an attempt that ended in an error.
	ChangedAfterError int `json:"changed_after_error"`
	// GrowingRequests is how many were larger on each try than on the one before. It is nil if no row has a size.
	GrowingRequests *int `json:"growing_requests"`

	Attempts      int `json:"attempts"`
	ErrorAttempts int `json:"error_attempts"`
	// These count rejected attempts by their output. The keyless ones have no keys, and no form that says why.
	CutOffAttempts  int      `json:"cut_off_attempts"`
	NotJSONAttempts int      `json:"not_json_attempts"`
	KeylessAttempts int      `json:"keyless_attempts"`
	MeanElapsedMS   *float64 `json:"mean_elapsed_ms"`

	Models           []string `json:"models"` // the first five, at most
	RowsWithoutModel int      `json:"rows_without_model"`
	CutOffLine       int      `json:"cut_off_line,omitempty"`

	// Readings is filled in by NewReport.
	Readings []Reading `json:"readings"`

	mostAttempts  int // of any one request
	retriedInVain int // gave up after a retry
	// acceptsText and acceptsKeyless say that such an output was accepted, so it is no fault in this loop.
	acceptsText, acceptsKeyless bool
}

// Causes splits the reshaped retries. Only the last is a sign that the retry is another task.
type Causes struct {
	AfterError  int `json:"after_error"`  // the first attempt failed
	IntoError   int `json:"into_error"`   // the second attempt failed
	AddedKeys   int `json:"added_keys"`   // every key stayed, and more came
	DroppedKeys int `json:"dropped_keys"` // keys went, and none came
	Reordered   int `json:"reordered"`    // the same keys, listed in another way
	PartialKeys int `json:"partial_keys"` // both are parts of an answer that the file shows to be accepted
	SameRequest int `json:"same_request"` // keys were replaced, but the request's hash stayed
	Rerolled    int `json:"rerolled"`     // keys were replaced, and nothing shows that the request stayed
}

// Intervals holds 95% confidence intervals. Those of counts are shares of all requests.
type Intervals struct {
	SuccessRate stats.Interval `json:"success_rate"`
	// AttemptsPerRequest is nil if the requests are too few, or too alike, to give one.
	AttemptsPerRequest *stats.Interval `json:"attempts_per_request"`
	GiveUp             stats.Interval  `json:"give_up"`
	ReshapedRetries    stats.Interval  `json:"reshaped_retries"`
}

// Summarize reads rows in any order. The file's name is for messages.
func Summarize(file string, rows io.Reader) (Summary, error) {
	r, err := read(file, rows)
	if err != nil {
		return Summary{}, err
	}
	t := tally{record: r, Summary: Summary{
		File: file, Models: r.models, RowsWithoutModel: r.unnamed, CutOffLine: r.cutOffLine,
	}}
	if r.timed > 0 {
		t.MeanElapsedMS = new(round(r.elapsedMS/float64(r.timed), 1))
	}
	if err := r.eachRequest(t.add); err != nil {
		return Summary{}, err
	}
	return t.finish(), nil
}
