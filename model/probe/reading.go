package probe

import "fmt"

// Where the decision table draws its lines.
const (
	rarelyAttempts = 1.1  // attempts_per_request up to this is near 1
	rarelySuccess  = 0.95 // success_rate from this up is near 1
	oftenAttempts  = 1.3
	highGiveUp     = 20 // percent of requests
	fewRetries     = 10 // below this many, chance can explain that none recovered
	sharpGap       = 10 // percent of requests
)

// A Reading is a row of the decision table that applies.
type Reading struct {
	Rule        string `json:"rule"`
	Observation string `json:"observation"`
	Reading     string `json:"reading"`
	Action      string `json:"action"`
}

// read gives every row that applies, the gravest first, and at least one.
func (s Summary) read(besideOtherModels bool) []Reading {
	var readings []Reading
	add := func(applies bool, rule, observation, reading, action string) {
		if applies {
			readings = append(readings, Reading{rule, observation, reading, action})
		}
	}
	rerolls := s.ReshapedByCause.Rerolled + s.LateRerolls
	changed := known(s.ChangedRequests)
	repeated := known(s.RepeatedAnswers)
	growing := known(s.GrowingRequests)
	sameTask := rerolls == 0 && changed == 0
	often := s.AttemptsPerRequest > oftenAttempts
	failed := s.Attempts - s.Succeeded
	mostlyErrors := 2*s.ErrorAttempts > failed
	rejected := failed - s.ErrorAttempts
	notJSON := s.unexpectedText()
	mostlyMalformed := 2*(s.CutOffAttempts+notJSON) > rejected
	neverRecovers := s.Recovered == 0 && s.retriedInVain > 0
	rates := fmt.Sprintf("attempts_per_request is %v and success_rate is %v", s.AttemptsPerRequest, s.SuccessRate)
	of := func(n int) string { return fmt.Sprintf("in %d of %d retried requests, ", n, s.Retried) }

	// No action may say to keep a retry that never helped.
	keep := func(action, ifNeverRecovers string) string {
		if neverRecovers {
			return ifNeverRecovers
		}
		return action
	}

	add(neverRecovers && s.retriedInVain >= fewRetries, "never-recovers",
		fmt.Sprintf("none of %d retried requests recovered", s.retriedInVain),
		"The retry never helps. It only adds time and cost.",
		"Drop the retry, or fix why the attempts fail and probe again.")
	add(neverRecovers && s.retriedInVain < fewRetries, "never-recovers",
		fmt.Sprintf("none of %d retried requests recovered", s.retriedInVain),
		"The retry never helped, but among so few that may be chance.",
		"Run more requests before you rely on the retry.")
	replaced := of(rerolls) + "a retry replaced payload keys with others"
	if s.ChangedRequests == nil {
		replaced += ", and no request hash shows that the task stayed"
	}
	add(rerolls > 0, "re-roll",
		replaced,
		"Each of those attempts samples a new task: it is a re-roll, not a retry.",
		"Delete the retry, and make the request explicit.")
	add(s.CutOffAttempts > 0, "cut-off",
		fmt.Sprintf("%d of the %d rejected outputs were not JSON, because they stop in the middle", s.CutOffAttempts, rejected),
		"The output is cut off, most likely by a limit on its tokens.",
		"Raise that limit, or ask for a shorter answer.")
	add(notJSON > 0, "not-json",
		fmt.Sprintf("%d of the %d rejected outputs were %s", notJSON, rejected, s.textPhrase()),
		"If the validator wants JSON, these failed on their form and not on their content.",
		"Read one of them. Look for prose, a code fence or a cut, and ask for bare JSON.")
	add(s.ChangedAfterError > 0, "changed-after-error",
		of(s.ChangedAfterError)+"the request changed after an error",
		"An error says nothing of the answer, so its text has probably entered the prompt.",
		"After an error, send the same request again.")
	add(growing > 0, "growing-request",
		of(growing)+"the request grew on every try",
		"Each retry costs more than the try before, and comes nearer to the limit on the context.",
		"Send only the latest feedback, and bound its size.")
	add(rerolls == 0 && changed > 0, "changed-request",
		of(changed)+"a retry sent another request",
		"The task changes between attempts, so a late success answers another question.",
		keep("Keep the retry if the change is meant, as feedback is. Otherwise send the same request.",
			"Read what the retries send, because the change did not help."))
	add(mostlyErrors && (often || s.givesUpOften()), "errors",
		fmt.Sprintf("%d of the %d attempts that did not succeed ended in an error", s.ErrorAttempts, failed),
		"The call itself fails, so these numbers say little of the model or the validator.",
		keep("Fix the errors, keep the retry, and probe again.", "Fix the errors, and probe again."))
	add(often && sameTask && !mostlyErrors && !mostlyMalformed && 2*s.ReshapedRetries < s.Retried, "stable-failure",
		fmt.Sprintf("attempts_per_request is %v, and %sthe keys stayed the same", s.AttemptsPerRequest, of(s.Retried-s.ReshapedRetries)),
		"A stable failure on the same task. The validator's contract is the likely cause.",
		keep("Fix the contract, and keep the retry.", "Fix the contract, and probe again."))
	add(repeated > 0, "repeated-answer",
		of(repeated)+"a retry gave a rejected output again",
		"Those retries paid for the same wrong answer twice.",
		"Look for a cache or a fixed seed, or tell the generator why it was rejected.")
	add(s.givesUpOften() && !besideOtherModels, "gives-up",
		fmt.Sprintf("%d of %d requests gave up", s.GiveUp, s.Requests),
		"One model alone cannot show whether it or the code path is at fault.",
		"Probe another model with as many requests, and summarize both files together.")
	add(sameTask && s.AttemptsPerRequest <= rarelyAttempts && s.SuccessRate >= rarelySuccess, "rarely-fires",
		rates,
		"The loop rarely fires.",
		"Keep the patch.")
	add(sameTask && s.ReshapedRetries > 0 && s.Recovered > 0, "working-retry",
		fmt.Sprintf("reshaped_retries is %d with no re-roll, and %sa retry succeeded", s.ReshapedRetries, of(s.Recovered)),
		"Errors, or slips in the keys, explain the reshaping. Nothing shows a new task.",
		"Keep the retry.")
	add(len(readings) == 0, "unclear",
		rates,
		"No row of the decision table applies.",
		"Run more requests, and read the attempts that did not succeed.")
	return readings
}

// unexpectedText counts the rejected outputs that were no JSON, unless the loop accepts such outputs too.
// A row with no form shows that only by having no keys where every accepted one has some.
func (s Summary) unexpectedText() (attempts int) {
	if !s.acceptsText {
		attempts += s.NotJSONAttempts
	}
	if s.Succeeded > 0 && !s.acceptsKeyless {
		attempts += s.KeylessAttempts
	}
	return attempts
}

func (s Summary) textPhrase() string {
	if s.KeylessAttempts > 0 {
		return "not JSON, or had no keys"
	}
	return "not JSON"
}

func (s Summary) givesUpOften() bool { return 100*s.GiveUp >= highGiveUp*s.Requests }

func known(n *int) int {
	if n == nil {
		return 0
	}
	return *n
}
