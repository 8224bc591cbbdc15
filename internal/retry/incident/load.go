package incident

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/internal/sensitive"
)

const maxTraceMiB = 8

// Evidence is what a trace must agree with before a verdict on it is worth anything.
type Evidence struct {
	// Checksum is a file written by sha256sum. By default it is trace.sha256 or trace.json.sha256
	// beside trace.json, if there is one.
	Checksum string
	// ContractDate is when the partner's contract last changed. The zero value accepts any trace.
	ContractDate time.Time
}

// Load reads a trace, and refuses one that is stale, altered or unsafe to keep.
func Load(path string, evidence Evidence) (*Trace, error) {
	data, err := input.ReadFile(path, maxTraceMiB)
	if err != nil {
		return nil, err
	}
	trace, err := Parse(path, data)
	if err != nil {
		return nil, err
	}
	if err := verifyChecksum(path, trace.SHA256, evidence.Checksum); err != nil {
		return nil, err
	}
	switch contract := evidence.ContractDate; {
	case contract.IsZero():
	case trace.CapturedAt == "":
		return nil, fmt.Errorf("%s: captured_at is missing, so the trace may be older than the contract date", path)
	case trace.captured.Before(contract):
		return nil, fmt.Errorf("%s: captured_at is %s, before the contract date %s; capture the failure again",
			path, trace.captured.Format(time.RFC3339), contract.Format(time.RFC3339))
	}
	return trace, nil
}

// Parse reads a trace from JSON or YAML. It refuses one that holds a secret, a card number or an email address.
func Parse(file string, data []byte) (*Trace, error) {
	if err := sensitive.Check(file, data); err != nil { // first, because other errors quote values
		return nil, err
	}
	trace := &Trace{Format: 1, SHA256: fmt.Sprintf("%x", sha256.Sum256(data))}
	if err := input.Decode(file, data, trace); err != nil {
		return nil, err
	}
	if err := trace.prepare(); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return trace, nil
}
