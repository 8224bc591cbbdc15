package probe

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/fencesim/fencesim/internal/stats"
)

// A tally is a summary in the making.
type tally struct {
	Summary
	record                                    *record
	rejected                                  []uint64 // scratch: the output hashes of one request
	causes                                    [rerolled + 1]int
	squaredAttempts                           float64
	changed, repeated, growing                int
	requestHashes, outputHashes, requestSizes bool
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
		t.retriedInVain += count(len(request) > 1)
	case Retry:
		t.Unfinished++
	}
	for _, a := range request {
		t.ErrorAttempts += count(t.record.shapes.all[a.shape].isError())
		t.requestHashes = t.requestHashes || a.requestHash != 0
		t.outputHashes = t.outputHashes || a.outputHash != 0
		t.requestSizes = t.requestSizes || a.requestBytes != 0
		if len(t.record.shapes.all[a.shape]) == 0 {
			t.addKeyless(a)
		}
	}
	if len(request) > 1 {
		t.addRetries(request)
		t.addChanges(request)
	}
}

func (t *tally) addKeyless(a attempt) {
	switch form := a.form(); {
	case a.outcome() == OK:
		t.acceptsKeyless = true
		t.acceptsText = t.acceptsText || form == NotJSON
	case form == CutOff:
		t.CutOffAttempts++
	case form == NotJSON:
		t.NotJSONAttempts++
	case form != JSON:
		t.KeylessAttempts++
	}
}

// addChanges compares what each try sent with what was sent before it.
func (t *tally) addChanges(request []attempt) {
	var changed, afterError bool
	sent := request[0].requestHash
	grows := true
	for i, a := range request[1:] {
		before := request[i]
		differs := sent != 0 && a.requestHash != 0 && a.requestHash != sent
		changed = changed || differs
		afterError = afterError || differs && before.requestHash != 0 && t.record.shapes.all[before.shape].isError()
		grows = grows && before.requestBytes != 0 && a.requestBytes > before.requestBytes
		sent = cmp.Or(a.requestHash, sent)
	}
	t.changed += count(changed)
	t.ChangedAfterError += count(afterError)
	t.growing += count(grows)
}

func (t *tally) addRetries(request []attempt) {
	t.Retried++
	first := t.record.cause(request[0], request[1])
	t.causes[first]++

	// An error has no keys or output to compare, so each answer meets the last one before it.
	var answer *attempt
	var reroll bool
	rejected := t.rejected[:0]
	for i := range request {
		a := &request[i]
		if t.record.shapes.all[a.shape].isError() {
			continue
		}
		if a.outputHash != 0 && a.outcome() != OK {
			rejected = append(rejected, a.outputHash)
		}
		reroll = reroll || answer != nil && t.record.cause(*answer, *a) == rerolled
		answer = a
	}
	slices.Sort(rejected)
	t.rejected = slices.Compact(rejected)
	t.repeated += count(len(t.rejected) < len(rejected))
	t.LateRerolls += count(reroll && first != rerolled)
}

func (t *tally) finish() Summary {
	s := t.Summary
	c := t.causes
	s.SuccessRate = round(s.share(s.Succeeded), 3)
	s.AttemptsPerRequest = round(s.share(s.Attempts), 2)
	s.ReshapedRetries = s.Retried - c[unchanged]
	s.ReshapedByCause = Causes{c[afterError], c[intoError], c[addedKeys], c[droppedKeys], c[reordered], c[partialKeys], c[sameRequest], c[rerolled]}
	if t.requestHashes {
		s.ChangedRequests = new(t.changed)
	}
	if t.requestSizes {
		s.GrowingRequests = new(t.growing)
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
