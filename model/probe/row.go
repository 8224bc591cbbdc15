// Package probe reduces the record of a validate-and-retry loop to a few numbers, and says what
// they mean. Package harness/prober makes such a record.
package probe

// An Outcome is what the loop did after an attempt.
type Outcome string

// The last attempt of a request is OK or GiveUp, and each one before it is Retry.
const (
	OK     Outcome = "ok"
	Retry  Outcome = "retry"
	GiveUp Outcome = "give_up"
)

// A Form says what an output with no payload keys was.
type Form string

// The forms.
const (
	JSON    Form = "json"     // a list, an empty object or a single value
	CutOff  Form = "cut_off"  // the start of a JSON object or list, without its end
	NotJSON Form = "not_json" // any other text
)

// ErrorKey is the only payload key of an attempt that failed before its output was judged.
const ErrorKey = "_error"

// A Row is the record of one attempt, and one line of a file.
type Row struct {
	RequestID    string   `json:"request_id"`
	AttemptIndex int      `json:"attempt_index"`
	Model        string   `json:"model"`
	Outcome      Outcome  `json:"outcome"`
	ElapsedMS    int64    `json:"elapsed_ms"`
	PayloadKeys  []string `json:"payload_keys"`
	RequestHash  string   `json:"request_hash,omitempty"`
	OutputHash   string   `json:"output_hash,omitempty"`
	RequestBytes int      `json:"request_bytes,omitempty"`
	OutputForm   Form     `json:"output_form,omitempty"`
	// Error names the step that failed and how. It never quotes a message, which might hold a secret.
	Error string `json:"error,omitempty"`
}
