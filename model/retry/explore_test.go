package retry

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/big"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/internal/retry/partner"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

// opaque hides that a candidate is a policy, so that every sequence is really run.
type opaque struct{ Candidate }

func explore(t rapid.TB, trace *Trace, candidate Candidate, workers int) *Exploration {
	found, err := Explore(context.Background(), trace, candidate, Search{Workers: workers})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestMergingStatesChangesNoResult(t *testing.T) {
	outcomes := map[Outcome]int{}
	rapid.Check(t, func(r *rapid.T) {
		pick := func(key string, values ...string) string {
			return key + ": " + rapid.SampledFrom(values).Draw(r, key) + "\n"
		}
		trace := traceOf(t, rapid.IntRange(1, 3).Draw(r, "budget"),
			"[{status: 502, body: a, headers: {Retry-After: 2}}, {status: 502, headers: {Retry-After: 0}}, {status: 200}]\n"+pick("conflict", "final", "in-progress")+pick("deadline", "24h", "24h", "7s"))
		policy, err := parsePolicy("policy.yaml", []byte(pick("attempts", "3", "2", "4")+pick("backoff_ms", "200", "0", "6000", "200000")+
			pick("jitter", "none", "full")+pick("retry_on", "transient", "[5xx, 429, timeout, reset]", "[4xx, transient]")+
			pick("retry_after", "obey", "ignore")+pick("key", "same", "same", "fresh")))
		if err != nil {
			r.Fatal(err)
		}
		fast, full := explore(r, trace, policy, 1), explore(r, trace, opaque{policy}, 3)
		outcomes[full.Outcome]++
		if fast.Outcome != full.Outcome || fast.Outcome == Ship && fast.Sequences.Cmp(full.Sequences) != 0 {
			r.Fatalf("merged: %s of %v; in full: %s of %v", fast.Outcome, fast.Sequences, full.Outcome, full.Sequences)
		}
		if fast.Outcome != Kill {
			return
		}
		if a, b := len(fast.Counterexample.Responses), len(full.Counterexample.Responses); a != b || !fast.Shortest || !full.Shortest {
			r.Fatalf("merged: %d responses; in full: %d", a, b)
		}
		saved, _ := json.Marshal(fast.Counterexample)
		reread, err := Parse("saved.json", saved)
		if err != nil {
			r.Fatal(err)
		}
		if again, _ := Replay(t.Context(), reread, policy, time.Minute); breaches(again) != breaches(fast.Verdict) {
			r.Fatalf("found %q, replayed %q", breaches(fast.Verdict), breaches(again))
		}
	})
	if outcomes[Ship] == 0 || outcomes[Kill] == 0 {
		t.Errorf("the policies drawn were one-sided: %v", outcomes)
	}
}

// Eight failures lead on (two of them twice, charged or not), and 200, 400 and 409 end a sequence.
// Each position also has the rare failures: 95 of 505 to 599, and seven others.
func TestEverySequenceIsCounted(t *testing.T) {
	careful, _ := LoadPolicy("careful")
	common := big.NewInt(1)
	for budget := 1; budget <= 30; budget++ {
		common.Mul(common, big.NewInt(8)).Add(common, big.NewInt(3))
		want := new(big.Int).Add(common, big.NewInt(int64(102*budget)))
		if found := explore(t, traceOf(t, budget, "[{status: 200}]"), careful, 1); found.Outcome != Ship || found.Sequences.Cmp(want) != 0 {
			t.Fatalf("budget %d: %s of %v sequences, want %v", budget, found.Outcome, found.Sequences, want)
		}
	}
}

// faulty is careful until its fault says otherwise, and then sends a new key.
func faulty(fault func(seen []string) bool) Candidate {
	return candidateFunc(func(_ context.Context, p *partner.Partner) {
		var seen []string
		for key := p.Trace.Key; ; {
			answer, _ := p.Call(partner.Request{Key: key})
			if answer.IsFinal() || answer.Attempt == p.Trace.Budget {
				return
			}
			p.Sleep(5 * time.Second)
			seen = append(seen, answer.String())
			if fault(seen) {
				key = "new"
			}
		}
	})
}

func TestFindsAFaultThatNeedsOneOrder(t *testing.T) {
	const order = "[500 timeout that charged 503]"
	found := explore(t, traceOf(t, 5, "[{status: 200}]"), faulty(func(seen []string) bool { return fmt.Sprint(seen) == order }), 2)
	if found.Outcome != Kill || !found.Shortest || breaches(found.Verdict) != "key-drift@4 double-charge@4" {
		t.Errorf("%+v", found)
	}
}

func TestEveryTransientStatusIsTriedInEachPosition(t *testing.T) {
	const budget = 3
	tried := map[[2]int]bool{}
	careful, _ := LoadPolicy("careful")
	spy := candidateFunc(func(ctx context.Context, p *partner.Partner) {
		_ = careful.Run(ctx, p)
		for i, attempt := range p.Close().Attempts {
			tried[[2]int{attempt.Response.Status, i}] = true
		}
	})
	if found := explore(t, traceOf(t, budget, "[{status: 200}]"), spy, 1); found.Outcome != Ship {
		t.Fatalf("%+v", found)
	}
	for status := 200; status <= 599; status++ {
		response := traceOf(t, 1, fmt.Sprintf("[{status: %d, headers: {Retry-After: 1}}]", status)).Responses[0]
		for position := range budget {
			if !response.IsFinal() && !tried[[2]int{status, position}] {
				t.Errorf("%d was not tried at attempt %d", status, position+1)
			}
		}
	}
}

func TestFindsAFaultOfOneStatus(t *testing.T) {
	for _, status := range []string{"502", "408", "529"} {
		found := explore(t, traceOf(t, 3, "[{status: 200}]"), faulty(func(seen []string) bool { return len(seen) == 2 && seen[1] == status }), 1)
		if found.Outcome != Kill || breaches(found.Verdict) != "key-drift@3" {
			t.Errorf("%s: %+v", status, found)
		}
	}
}

func TestEveryFailureOfTheTraceIsTried(t *testing.T) {
	for name, c := range map[string]struct {
		responses string
		drifts    func(*Response) bool
	}{
		"one of two bodies": {
			`[{status: 503, body: busy}, {status: 503, body: down}, {status: 200}]`,
			func(r *Response) bool { return r.Text() == "busy" },
		},
		"a header beside a short wait": {
			`[{status: 429, headers: {Retry-After: 1, X-Scope: key}}, {status: 200}]`,
			func(r *Response) bool { return r.Headers["X-Scope"] == "key" },
		},
		"the advice to retry, before the advice not to": {
			`[{status: 500, final: false, headers: {Stripe-Should-Retry: true}}, {status: 500, final: true, headers: {Stripe-Should-Retry: false}}]`,
			func(r *Response) bool { return r.RetryAdvice() == "true" },
		},
		"a plain status beside the advice not to retry": {
			`[{status: 500, final: true, headers: {Stripe-Should-Retry: false}}]`,
			func(r *Response) bool { return r.Status == 500 },
		},
	} {
		candidate := candidateFunc(func(_ context.Context, p *partner.Partner) {
			for key := p.Trace.Key; ; p.Sleep(5 * time.Second) {
				answer, _ := p.Call(partner.Request{Key: key})
				if answer.IsFinal() || answer.Attempt == p.Trace.Budget {
					return
				}
				if c.drifts(answer.Response) {
					key = "new"
				}
			}
		})
		if found := explore(t, traceOf(t, 3, c.responses), candidate, 1); found.Outcome != Kill || breaches(found.Verdict) != "key-drift@2" {
			t.Errorf("%s: %s", name, found.Outcome)
		}
	}
}

func TestARunWithAGapKeepsTheSearchFromShipping(t *testing.T) {
	unseen := candidateFunc(func(_ context.Context, p *partner.Partner) {
		p.Call(partner.Request{Key: "k"})
		p.Miss("something was not seen")
	})
	if found := explore(t, traceOf(t, 1, "[{status: 200}]"), unseen, 1); found.Outcome != Inconclusive || found.Gaps[0] != "something was not seen" {
		t.Errorf("%+v", found)
	}
}

func TestFindsAFaultBeyondTheFullSearch(t *testing.T) {
	found := explore(t, traceOf(t, 40, "[{status: 200}]"), faulty(func(seen []string) bool { return len(seen) == 35 }), 1)
	if found.Outcome != Kill || found.Shortest || len(found.Counterexample.Responses) != 36 {
		t.Errorf("%+v", found)
	}
}

func TestASearchCutShortNeverShips(t *testing.T) {
	for cutAt := range 300 {
		ctx, cancel := context.WithCancel(t.Context())
		runs := 0
		found, err := Explore(ctx, traceOf(t, 2, "[{status: 200}]"), faulty(func([]string) bool { return false }), Search{Progress: func(int) {
			runs++
			if runs > cutAt {
				cancel()
			}
		}})
		if err != nil || (found.Outcome == Inconclusive) != (ctx.Err() != nil) {
			t.Fatalf("cut at run %d: %+v, %v", cutAt, found, err)
		}
		cancel()
	}
}

func BenchmarkExplorePolicy(b *testing.B) {
	careful, _ := LoadPolicy("careful")
	for _, budget := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint("budget=", budget), func(b *testing.B) {
			trace := traceOf(b, budget, "[{status: 504}, {status: 200}]")
			for b.Loop() {
				if found := explore(b, trace, careful, 1); found.Outcome != Ship {
					b.Fatal(found.Outcome)
				}
			}
		})
	}
}
