package probe

import (
	"io"
	"math"
	"strconv"

	"github.com/fencesim/fencesim/sim/stats"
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

	Attempts      int      `json:"attempts"`
	ErrorAttempts int      `json:"error_attempts"`
	MeanElapsedMS *float64 `json:"mean_elapsed_ms"`

	Models           []string `json:"models"` // the first five, at most
	RowsWithoutModel int      `json:"rows_without_model"`
	CutOffLine       int      `json:"cut_off_line,omitempty"`

	// Readings is filled in by NewReport.
	Readings []Reading `json:"readings"`

	mostAttempts int // of any one request
}

// Causes splits the reshaped retries. Only the last is a sign that the retry is another task.
type Causes struct {
	AfterError  int `json:"after_error"`  // the first attempt failed
	IntoError   int `json:"into_error"`   // the second attempt failed
	AddedKeys   int `json:"added_keys"`   // every key stayed, and more came
	DroppedKeys int `json:"dropped_keys"` // keys went, and none came
	Reordered   int `json:"reordered"`    // the same keys, listed in another way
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
	t := tally{shapes: &r.shapes, Summary: Summary{
		File: file, Models: r.models, RowsWithoutModel: r.unnamed, CutOffLine: r.cutOffLine,
	}}
	if r.timed > 0 {
		t.MeanElapsedMS = new(round(r.elapsedMS, 1))
	}
	if err := r.eachRequest(t.add); err != nil {
		return Summary{}, err
	}
	return t.finish(), nil
}

// A tally is a summary in the making.
type tally struct {
	Summary
	shapes                      *shapes
	causes                      [rerolled + 1]int
	squaredAttempts             float64
	changed, repeated           int
	requestHashes, outputHashes bool
}

func (t *tally) add(request []attempt) {
	t.Requests++
	t.Attempts += len(request)
	t.mostAttempts = max(t.mostAttempts, len(request))
	t.squaredAttempts += float64(len(request) * len(request))
	switch request[len(request)-1].outcome() {
	case OK:
		t.Succeeded++
		t.Recovered += count(len(request) > 1)
	case GiveUp:
		t.GiveUp++
	case Retry:
		t.Unfinished++
	}
	for _, a := range request {
		t.ErrorAttempts += count(t.shapes.all[a.shape].isError())
		t.requestHashes = t.requestHashes || a.requestHash != 0
		t.outputHashes = t.outputHashes || a.outputHash != 0
	}
	if len(request) > 1 {
		t.addRetries(request)
	}
}

func (t *tally) addRetries(request []attempt) {
	t.Retried++
	first := t.shapes.cause(request[0], request[1])
	t.causes[first]++

	// An error has no keys or output to compare, so each answer meets the last one before it.
	var answer *attempt
	var sent uint64
	var reroll, changed, repeated bool
	for i := range request {
		a := &request[i]
		if a.requestHash != 0 {
			changed = changed || sent != 0 && sent != a.requestHash
			sent = a.requestHash
		}
		if t.shapes.all[a.shape].isError() {
			continue
		}
		if answer != nil {
			reroll = reroll || t.shapes.cause(*answer, *a) == rerolled
			repeated = repeated || a.outputHash != 0 && a.outputHash == answer.outputHash && a.outcome() != OK
		}
		answer = a
	}
	t.LateRerolls += count(reroll && first != rerolled)
	t.changed += count(changed)
	t.repeated += count(repeated)
}

func (t *tally) finish() Summary {
	s, c := t.Summary, t.causes
	s.SuccessRate = round(s.share(s.Succeeded), 3)
	s.AttemptsPerRequest = round(s.share(s.Attempts), 2)
	s.ReshapedRetries = s.Retried - c[unchanged]
	s.ReshapedByCause = Causes{c[afterError], c[intoError], c[addedKeys], c[droppedKeys], c[reordered], c[sameRequest], c[rerolled]}
	if t.requestHashes {
		s.ChangedRequests = new(t.changed)
	}
	if t.outputHashes {
		s.RepeatedAnswers = new(t.repeated)
	}
	s.Intervals = Intervals{
		SuccessRate:        s.interval(s.Succeeded, s.Unfinished),
		AttemptsPerRequest: t.attemptsInterval(),
		GiveUp:             s.interval(s.GiveUp, s.Unfinished),
		ReshapedRetries:    s.interval(s.ReshapedRetries, 0),
	}
	return s
}

func (s Summary) share(n int) float64 { return float64(n) / float64(s.Requests) }

// interval allows for the undecided requests to end either way.
func (s Summary) interval(hits, undecided int) stats.Interval {
	return rounded(stats.Interval{
		Low:  stats.Wilson(int64(hits), int64(s.Requests)).Low,
		High: stats.Wilson(int64(hits+undecided), int64(s.Requests)).High,
	})
}

func (t *tally) attemptsInterval() *stats.Interval {
	interval, ok := stats.Mean(int64(t.Requests), float64(t.Attempts), t.squaredAttempts)
	if !ok {
		return nil
	}
	interval.Low = max(interval.Low, 1)
	return new(rounded(interval))
}

// rounded rounds outwards, so that a rare event's interval does not shrink to nothing.
func rounded(interval stats.Interval) stats.Interval {
	return stats.Interval{Low: math.Floor(interval.Low*1000) / 1000, High: math.Ceil(interval.High*1000) / 1000}
}

// round is Python's: the exact binary value decides, and a true tie goes to the even digit.
func round(x float64, digits int) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'f', digits, 64), 64)
	return x
}

func count(happened bool) int {
	if happened {
		return 1
	}
	return 0
}
