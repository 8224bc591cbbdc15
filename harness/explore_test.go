package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/reports"
)

func explorerOf(t testing.TB, name string, assignments ...string) *Explorer {
	trace, err := Fence.Open(name, assignments)
	if err != nil {
		t.Fatal(err)
	}
	explorer, err := NewExplorer(t.Context(), trace, Checker{}, 0)
	if err != nil {
		t.Fatal(err)
	}
	return explorer
}

// askExplorer returns each line of a reply.
func askExplorer[T any](t rapid.TB, e *Explorer, question string, p path) (replies []T) {
	body, _ := json.Marshal(p)
	response := httptest.NewRecorder()
	e.routes().ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/"+question, bytes.NewReader(body)))
	for line := range bytes.Lines(response.Body.Bytes()) {
		var reply T
		if err := json.Unmarshal(line, &reply); err != nil || bytes.HasPrefix(line, []byte(`{"error"`)) {
			t.Fatalf("%s %v: %s", question, p, line)
		}
		replies = append(replies, reply)
	}
	return replies
}

// stepsToViolation is a plain breadth-first search with no engine and no memory. It gives 0 if there is none.
func stepsToViolation(from position) int {
	seen := map[string]bool{}
	for depth, level := 1, []position{from}; len(level) > 0; depth++ {
		var next []position
		for _, here := range level {
			for _, step := range here.state.Steps() {
				there := position{state: here.state.Clone(), unbroken: here.unbroken}
				if there.state.Do(step, nil)&here.unbroken != 0 {
					return depth
				}
				if key := there.key(); !seen[key] {
					seen[key], next = true, append(next, there)
				}
			}
		}
		level = next
	}
	return 0
}

func TestExplorerAnswersMatchAPlainSearch(t *testing.T) {
	// One explorer serves every walk, so that what it remembers of one design or place is tried on the others.
	explorer := explorerOf(t, "check-then-append", "faults.restarts.log=1", "bounds.answers=yes")
	designs := []map[string]string{{}, {"fence": "at-append"}, {"fence": "in-memory"}, {"writes": "buffered"}, {"seal": "after-label"}}
	rapid.Check(t, func(t *rapid.T) {
		p := path{Design: rapid.SampledFrom(designs).Draw(t, "design")}
		trace, _ := explorer.trace(p)
		table := trace.Scenario.Build(Replaying).Table
		here := startPosition(table)
		for n := rapid.IntRange(0, 12).Draw(t, "steps"); n > 0 && len(here.state.Steps()) > 0; n-- {
			p.Steps = append(p.Steps, rapid.SampledFrom(table.Names(here.state.Steps())).Draw(t, "step"))
			here, _ = here.after(p.Steps[len(p.Steps)-1])
		}
		want := func(at position) reports.Safety {
			switch {
			case at.unbroken != here.unbroken:
				return reports.OutlookBreaks
			case stepsToViolation(at) > 0:
				return reports.OutlookUnsafe
			}
			if p.Design["seal"] == "after-label" && stepsToViolation(startPosition(table)) == 0 { // no late yes can come
				return reports.OutlookUntested
			}
			return reports.OutlookSafe
		}
		replies := askExplorer[reports.Prospect](t, explorer, "next", p)
		first, last := replies[0], replies[len(replies)-1]
		if first.Outlook.Outlook != reports.OutlookSearching || len(first.Moves) != len(here.state.Steps()) {
			t.Fatalf("the first reply should hold every step and wait for no search: %+v", first)
		}
		if last.Outlook.Outlook != want(here) {
			t.Fatalf("got %v, want %s", last.Outlook, want(here))
		}
		for _, move := range last.Moves {
			if there, _ := here.after(move.Step); move.Outlook.Outlook != want(there) {
				t.Fatalf("after %s: got %v, want %s", move.Step, move.Outlook, want(there))
			}
		}
		if fewest := stepsToViolation(here); fewest > 0 {
			steps := askExplorer[path](t, explorer, "shortest", p)[0].Steps
			way, err := follow(table, steps)
			if err != nil || len(steps) != len(p.Steps)+fewest || way[len(steps)].unbroken == here.unbroken {
				t.Fatalf("%v is not a violation in %d more steps (%v)", steps, fewest, err)
			}
		}
	})
}

func TestExplorerAnswersForARepeatAsForItsRewrittenOrder(t *testing.T) {
	explorer := explorerOf(t, "no-fence", "bounds.answers=yes")
	steps := TypedSteps("deliver open(g1); deliver opened(g1); seal-timer(g1); deliver seal(g1); deliver classify(g1); deliver infer(g1); " +
		"decide(g1, yes); deliver answer(g1, yes); deliver label(g1, yes); append(g1, yes)")
	last := func(steps []string) reports.Prospect {
		replies := askExplorer[reports.Prospect](t, explorer, "next", path{Steps: steps})
		return replies[len(replies)-1]
	}
	seen := map[reports.Safety]bool{}
	for _, repeat := range last(steps).Moves {
		if repeat.Needs == nil {
			continue
		}
		rewritten := slices.Clone(steps)
		rewritten[repeat.Needs.Number-1] = repeat.Needs.Step
		moves := last(rewritten).Moves
		i := slices.IndexFunc(moves, func(m reports.Move) bool { return m.Step == repeat.Step })
		if i < 0 || moves[i].Outlook != repeat.Outlook {
			t.Errorf("%s again is %v, but the rewritten order offers %+v", repeat.Step, repeat.Outlook, moves)
		}
		seen[repeat.Outlook.Outlook] = true
	}
	if len(seen) < 2 {
		t.Errorf("all the repeats are %v", seen)
	}
}

func TestExplorerSearchesASafeDesignOnce(t *testing.T) {
	explorer := explorerOf(t, "label-then-seal")
	for _, steps := range [][]string{{"deliver open(g1)"}, nil, {"deliver open(g1)", "deliver opened(g1)"}, {"deliver open(g1)"}} {
		askExplorer[reports.Prospect](t, explorer, "next", path{Steps: steps})
	}
	if searched := len(explorer.surveys[designOf(explorer.start.Scenario)].known); searched != 2 {
		t.Errorf("searched from %d places, want the first and the start", searched)
	}
}

func TestExplorerForgetsASearchThatAClickCutOff(t *testing.T) {
	explorer := explorerOf(t, "check-then-append")
	for range 20 { // a request that has ended may or may not get its turn
		ctx, leave := context.WithCancel(t.Context())
		_ = explorer.next(ctx, explorer.start, func(any) { leave() })
	}
	replies := askExplorer[reports.Prospect](t, explorer, "next", path{})
	if got := replies[len(replies)-1].Outlook; got.Outlook != reports.OutlookUnsafe {
		t.Errorf("got %v", got)
	}
}

func TestExplorerKeepsAReplyWhoseCountChanges(t *testing.T) {
	steps := strings.Split("deliver open(g1);deliver opened(g1);deliver classify(g1);deliver infer(g1);decide(g1, unknown);deliver answer(g1, unknown);"+
		"deliver label(g1, unknown);append(g1, unknown);seal-timer(g1);deliver seal(g1);deliver sealed(g1, 1)", ";")
	walked := askExplorer[reports.Walk](t, explorerOf(t, "check-then-append"), "walk", path{Steps: steps})[0]
	if last := walked.History.Steps[9].Step.Step; last != "deliver sealed(g1, 0)" || !slices.Equal(walked.Skipped, steps[7:8]) {
		t.Errorf("it ends with %s, and skips %v", last, walked.Skipped)
	}
}

func TestExplorerAnswersOnlyItsOwnPage(t *testing.T) {
	handler := localOnly(explorerOf(t, "no-fence").routes())
	for _, c := range []struct {
		host, origin string
		want         int
	}{
		{"127.0.0.1:8000", "", http.StatusOK},
		{"127.0.0.1:8000", "http://127.0.0.1:8000", http.StatusOK},
		{"localhost:9000", "http://localhost:9000", http.StatusOK},
		{"[::1]:9000", "http://[::1]:9000", http.StatusOK},
		{"rebound.example:8000", "", http.StatusForbidden},
		{"rebound.example:8000", "http://rebound.example:8000", http.StatusForbidden},
		{"127.0.0.1.example:8000", "", http.StatusForbidden},
		{"", "", http.StatusForbidden},
		{"127.0.0.1:8000", "http://other.example", http.StatusForbidden},
		{"127.0.0.1:8000", "http://127.0.0.1:8001", http.StatusForbidden},
		{"127.0.0.1:8000", "null", http.StatusForbidden},
	} {
		for target, method := range map[string]string{"/": http.MethodGet, "/walk": http.MethodPost, "/next": http.MethodPost, "/shortest": http.MethodPost} {
			request, response := httptest.NewRequest(method, target, strings.NewReader("{}")), httptest.NewRecorder()
			request.Host = c.host
			request.Header.Set("Origin", c.origin)
			if handler.ServeHTTP(response, request); response.Code != c.want {
				t.Errorf("%s with Host %q and Origin %q: status %d, want %d", target, c.host, c.origin, response.Code, c.want)
			}
		}
	}
}

func FuzzExplorerRequest(f *testing.F) {
	f.Add(`{"design":{"fence":"none"},"steps":["deliver open(g1)"," sealed("]}`)
	f.Add(`{"design":{"":"{fence: [", "a.b":"*x"},"steps":[null]}`)
	f.Add(`[`)
	routes := explorerOf(f, "check-then-append").routes()
	f.Fuzz(func(t *testing.T, body string) {
		for _, target := range []string{"/walk", "/next", "/shortest"} {
			response := httptest.NewRecorder()
			routes.ServeHTTP(response, httptest.NewRequest(http.MethodPost, target, strings.NewReader(body)))
			if line, _, _ := strings.Cut(response.Body.String(), "\n"); response.Code != http.StatusBadRequest && !json.Valid([]byte(line)) {
				t.Errorf("%s: status %d, %q", target, response.Code, line)
			}
		}
	})
}
