package retry

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/internal/retry/incident"
	"github.com/fencesim/fencesim/internal/retry/partner"
)

//go:embed policies/*.yaml
var bundled embed.FS

// bundledNames names the policies that need no file.
var bundledNames = []string{"careful", "reckless"}

// A Policy is a candidate that is described rather than written. Get one from [LoadPolicy].
type Policy struct {
	Format     int       `json:"format" min:"1" max:"1"`
	About      string    `json:"about"`
	Attempts   int       `json:"attempts" min:"1" max:"1000000"` // 0 is the trace's budget
	BackoffMs  float64   `json:"backoff_ms" min:"0" max:"86400000"`
	Multiplier float64   `json:"multiplier" min:"1" max:"1000"`
	CapMs      float64   `json:"cap_ms" min:"0" max:"86400000"`
	Jitter     string    `json:"jitter" oneof:"none full equal"`
	Seed       int64     `json:"seed"`
	RetryOn    []failure `json:"retry_on"`
	StopOn     []failure `json:"stop_on"`
	RetryAfter string    `json:"retry_after" oneof:"obey ignore"`
	Key        string    `json:"key" oneof:"same fresh"`
}

// LoadPolicy reads a policy file or, if there is none of that name, a bundled policy.
func LoadPolicy(name string) (*Policy, error) {
	data, err := input.ReadFile(name, 1)
	if errors.Is(err, os.ErrNotExist) && !strings.ContainsAny(name, `./\`) {
		data, err = readBundled(name)
	}
	if err != nil {
		return nil, err
	}
	return parsePolicy(name, data)
}

func readBundled(name string) ([]byte, error) {
	i, err := input.Choose("policy", name, bundledNames)
	if err != nil {
		return nil, err
	}
	return bundled.ReadFile("policies/" + bundledNames[i] + ".yaml")
}

func parsePolicy(file string, data []byte) (*Policy, error) {
	policy := &Policy{
		BackoffMs: 200, Multiplier: 2, CapMs: 86_400_000, Jitter: "none", Seed: 1,
		RetryOn: []failure{{transient: true}}, RetryAfter: "obey", Key: "same",
	}
	if err := input.Decode(file, data, policy); err != nil {
		return nil, err
	}
	// A file that a failed export left empty must not ship on the defaults.
	if keys := map[string]any{}; input.Decode(file, data, &keys) == nil && len(keys) == 0 {
		return nil, fmt.Errorf("%s: the policy is empty", file)
	}
	return policy, nil
}

// Run plays the policy. One that obeys Retry-After gives up when told to wait past the deadline.
func (p *Policy) Run(_ context.Context, to *partner.Partner) error {
	var age time.Duration
	for n := 1; ; n++ {
		request := partner.Request{Key: to.Trace.Key}
		if p.Key == "fresh" && n > 1 {
			request.Key += "-" + strconv.Itoa(n)
		}
		answer, ok := to.Call(request)
		if !ok || n == cmp.Or(p.Attempts, to.Trace.Budget) || !p.retries(answer.Response) {
			return nil
		}
		var asked time.Duration
		if p.RetryAfter == "obey" {
			asked = answer.RetryAfter().Longest()
		}
		if partner.Add(age, asked) > to.Trace.KeyLife() {
			return nil
		}
		wait := max(p.backoff(n), asked)
		age = partner.Add(age, wait)
		to.Sleep(wait)
	}
}

func (p *Policy) retries(r *Response) bool {
	matches := func(f failure) bool { return f.matches(r) }
	return slices.ContainsFunc(p.RetryOn, matches) && !slices.ContainsFunc(p.StopOn, matches)
}

// backoff is the wait after attempt n. Jitter never takes it down to zero.
func (p *Policy) backoff(n int) time.Duration {
	if p.BackoffMs == 0 {
		return 0
	}
	ms := min(p.BackoffMs*math.Pow(p.Multiplier, float64(n-1)), p.CapMs)
	if p.Jitter != "none" {
		share := 1 - float64(rand.NewPCG(uint64(p.Seed), uint64(n)).Uint64()>>11)/(1<<53)
		if p.Jitter == "equal" {
			share = (1 + share) / 2
		}
		ms = min(math.Ceil(ms*share), ms)
	}
	return time.Duration(math.Ceil(ms * float64(time.Millisecond)))
}

// A failure is a kind of response that a policy names: 503, 5xx, timeout, reset or transient.
type failure struct {
	from, to  int
	error     string
	transient bool
}

// UnmarshalText reads one word of retry_on or stop_on.
func (f *failure) UnmarshalText(text []byte) error {
	word := strings.ToLower(string(text))
	status, _ := strconv.Atoi(word)
	switch {
	case word == "transient":
		f.transient = true
	case word == incident.Timeout || word == incident.Reset:
		f.error = word
	case word == "3xx" || word == "4xx" || word == "5xx":
		f.from = int(word[0]-'0') * 100
		f.to = f.from + 99
	case status >= 200 && status <= 599:
		f.from, f.to = status, status
	default:
		return fmt.Errorf("expected a status such as 503, a class such as 5xx, timeout, reset or transient, found %.60q", text)
	}
	return nil
}

func (f failure) matches(r *Response) bool {
	if f.transient {
		return !r.IsFinal()
	}
	return f.error == r.Error && f.from <= r.Status && r.Status <= f.to
}
