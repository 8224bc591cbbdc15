package reports

// An Audit is what a recorded history showed.
type Audit struct {
	// Files are read as one history.
	Files []string `json:"files"`
	// Timed is false if the order of the lines stood in for times.
	Timed    bool   `json:"timed"`
	Skew     string `json:"skew"`
	MaxDelay string `json:"max_delay,omitempty"` // only for a stream

	Lines       LineCounts       `json:"lines"`
	Generations GenerationCounts `json:"generations"`
	Canaries    Canaries         `json:"canaries"`
	Quality     LabelQuality     `json:"label_quality"`
	// Findings are the first of the bad generations, and the first to break each property, in the order of their lines.
	Findings []Finding `json:"findings"`
}

// LineCounts accounts for every line that is not blank.
type LineCounts struct {
	Calls int64 `json:"calls"`
	// Unknown counts the calls whose outcome was not recorded.
	Unknown  int64 `json:"unknown_outcome"`
	Restarts int64 `json:"restarts"`
	// TooLate counts the calls of a stream that came later than the maximum delay.
	TooLate int64 `json:"too_late"`
	Skipped int64 `json:"skipped"`
	// Skips are the first few kinds of skipped line.
	Skips []Skip `json:"skips,omitempty"`
}

// A Skip is one kind of line that was skipped.
type Skip struct {
	Kind  string `json:"kind"`
	Lines int64  `json:"lines"`
	First Place  `json:"first"`
}

// A Place is a line of a file, from 1.
type Place struct {
	File string `json:"file"`
	Line int64  `json:"line"`
}

// GenerationCounts counts generations by what happened to them.
type GenerationCounts struct {
	Seen int64 `json:"seen"`
	Bad  int64 `json:"bad"`
	// NoOpen counts those that began before the log, and NoSeal those that it leaves unsealed.
	NoOpen int64 `json:"no_open"`
	NoSeal int64 `json:"no_seal"`
	// LateLabel is the denominator of the acceptance ratio, and Unchanged its numerator.
	LateLabel int64 `json:"late_label"`
	Unchanged int64 `json:"late_label_unchanged"`
	// LateYes counts those in which a yes certainly met the seal.
	LateYes int64 `json:"late_yes"`
}

// Canaries says how often each class of trouble was seen.
type Canaries struct {
	DelayedLabel    Canary `json:"delayed_label"`
	DuplicatedLabel Canary `json:"duplicated_label"`
	RestartedLane   Canary `json:"restarted_side_lane"`
}

// A Canary has no count if the log could not have shown one.
type Canary struct {
	Recorded bool   `json:"recorded"`
	Seen     *int64 `json:"seen"`
}

// LabelQuality is the scoreboard of the labels. It never moves a verdict.
type LabelQuality struct {
	// Labels counts each label once, however often it was delivered, as far as ids tell.
	Labels     int64 `json:"labels"`
	Yes        int64 `json:"yes"`
	No         int64 `json:"no"`
	Unknown    int64 `json:"unknown"`
	Misstamped int64 `json:"misstamped"`
	// Lateness is of the labels that ended after their seal was answered.
	Late     int64     `json:"late"`
	Lateness *Lateness `json:"lateness,omitempty"`
	Truth    *Truth    `json:"truth,omitempty"`
}

// Lateness is the time from the answer of a seal to the end of a label, to three digits.
type Lateness struct {
	MedianMS float64 `json:"median_ms"`
	P95MS    float64 `json:"p95_ms"`
	MaxMS    float64 `json:"max_ms"`
}

// Truth compares the labels that carry a truth with it.
type Truth struct {
	Compared int64 `json:"compared"`
	Agreed   int64 `json:"agreed"`
	WrongYes int64 `json:"wrong_yes"`
	WrongNo  int64 `json:"wrong_no"`
	// Unreadable counts the truths that are not yes, no or unknown.
	Unreadable int64 `json:"unreadable"`
}

// A Finding is one bad generation.
type Finding struct {
	Attempt    string          `json:"attempt"`
	Generation string          `json:"generation"`
	Breaches   []FindingBreach `json:"breaches"`
	// Lines are those that contradict each other and those that could change the record, in time order.
	Lines []FindingLine `json:"lines"`
	// Starts are the states that the record can have had before them.
	Starts []RecordState `json:"starts"`
	// Timeline is a page that draws the lines, if they fit no order. Only the first few findings have one.
	Timeline string `json:"-"`
}

// A FindingBreach is a property that a generation broke.
type FindingBreach struct {
	Property string `json:"property"`
	Promise  string `json:"promise"`
	Expected string `json:"expected"`
	Observed string `json:"observed"`
}

// A RecordState is a generation's record.
type RecordState struct {
	Status string `json:"status"`
	Auths  int    `json:"auths"`
}

// A FindingLine is one call of a finding.
type FindingLine struct {
	Place
	// Time and End are in UTC. Without End the call is an instant, or its outcome unknown.
	Time string `json:"time,omitempty"`
	End  string `json:"end,omitempty"`
	// Call is such as "label(yes)", and Returns such as "accept", "1" or "unknown".
	Call    string `json:"call"`
	Returns string `json:"returns"`
	// Blamed marks the lines at which a property breaks.
	Blamed bool `json:"blamed,omitempty"`
	// From and To rank the starts and ends of the finding's calls, skew included.
	From int `json:"from"`
	To   int `json:"to"`
}
