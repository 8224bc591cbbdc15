package gates_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/internal/gate/command"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

const tiny = `
bounds: {generations: 1, retries: 0, answers: [yes], overlap: 2}
faults: {duplicates: 0, strays: 0, restarts: 0}`

func clockGate(t *testing.T, line string, assignments ...string) (string, scenarios.Scenario) {
	t.Helper()
	l := languages[0]
	if strings.Contains(line, ".mjs") {
		l = languages[1]
	}
	return l.command(l.unpack(t), line), tinyWith(t, assignments...)
}

func tinyWith(t *testing.T, assignments ...string) scenarios.Scenario {
	t.Helper()
	scenario, err := scenarios.Parse("tiny.yaml", []byte(tiny))
	if err == nil {
		scenario, err = scenario.With(assignments...)
	}
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

func TestTimePasses(t *testing.T) {
	const (
		needsAClock = `^inconclusive.*goes otherwise if time passes after the calls .reset;.*seal`
		sweptEarly  = `^violated.*seal-is-terminal.*before the planner starts`
	)
	for _, c := range []struct {
		line, set, want string
		quick           bool
	}{
		{"tombstone.py", "", `^violated.*seal-is-terminal.*wait\(1m\)`, true},
		{"tombstone.py", "bounds.max-delay=1m", `^violated.*seal-is-terminal`, false},
		{"tombstone.py", "bounds.max-delay=59s", `^holds.*the clock jumps at most twice, by 1s or 59s or 1m, or once by 366d`, false},
		{"sweeps.py janitor 0", "bounds.max-delay=10s", sweptEarly, true},
		{"sweeps.py lazy 0", "bounds.max-delay=10s", sweptEarly, false},
		{"sweeps.py nightly 0", "bounds.max-delay=10s", sweptEarly, false},
		{"sweeps.py janitor 10", "bounds.max-delay=10s", sweptEarly, false},
		{"sweeps.py janitor 11", "bounds.max-delay=10s", `^holds.*9m50s`, false},
		{"stamps.py", "", `^holds[^j]*$`, true}, // with no word of jumps
		{"rescue.py 6", "", `^violated own-invariant .*a live job was rescued.*wait\(6m\).*"overtaken": ?"[^w]`, false},
		{"rescue.py 70", "", `^holds.*by 1h10m`, false},
		{"lease.py trusts", "contract.seal=may-decline", `^violated own-invariant .*a renewed lease was revoked.*wait\(30s\).*renew`, false},
		{"lease.py looks-again", "contract.seal=may-decline", `^holds.*by 30s`, false},
		{"sleeps.py 0.1", "", `^holds.*by 5s`, false},
		{"sleeps.py 10", "", `^holds.*10s`, false},
		{"waits.py event", "", `^violated gate-answers.*wait\(1m\).*gave up`, false},
		{"waits.py event", "bounds.max-delay=10s", `^holds`, false},
		{"waits.py queue", "", `^holds.*by 1m`, false},
		{"waits.py gather", "", `^violated gate-answers.*wait\(1m\).*TimeoutError`, false},
		{"waits.py within", "", `^holds.*by 1m`, false},
		{"waits.py blocks", "", `^inconclusive.*await asyncio.sleep`, false},
		{"unreached.py early", "", `^inconclusive.*STARTED was set from the real clock; import fencegate before`, false},
		{"unreached.py file", "", `^inconclusive.*reads the time of a file`, false},
		{"others.py child", "", `^inconclusive.*others.py:\d+ starts a process.*--real-clock`, true},
		{"others.py worker", "", `^inconclusive.*keeps a process running`, false},
		{"others.py native", "", `^inconclusive.*code .CDLL`, false},
		{"others.py dials", "", `^inconclusive.*others.py:\d+ connects to a server.*--store`, false},
		{"others.py connected", "", `^inconclusive.*the gate connects to a server`, false},
		{"others.py set-up", "", `^holds`, false},
		{"others.mjs child", "", `^inconclusive.*others.mjs starts a process.*--real-clock`, true},
		{"others.mjs worker", "", `^inconclusive.*others.mjs keeps a process running`, false},
		{"others.mjs dials", "", `^inconclusive.*others.mjs connects to a server`, false},
		{"others.mjs vm", "", `^violated.*wait\(10m\)`, false},
		{"others.mjs set-up", "", `^holds`, false},
		{"clockless.py stamp", "bounds.overlap=1", `^holds.*time decides nothing`, true},
		{"clockless.py datetime", "bounds.overlap=1", needsAClock, true},
		{"clockless.py monotonic", "bounds.overlap=1", needsAClock, false},
		{"clockless.py timer", "bounds.overlap=1", needsAClock, false},
		{"clockless.mjs stamp", "bounds.overlap=1", `^holds.*time decides nothing`, false},
		{"clockless.mjs date", "bounds.overlap=1", needsAClock, false},
		{"clockless.mjs timer", "bounds.overlap=1", needsAClock, true},
		{"timeouts.mjs signal", "", `^violated gate-answers.*wait\(1m\).*gave up`, false},
		{"timeouts.mjs signal", "bounds.max-delay=10s", `^holds.*1m`, false},
		{"timeouts.mjs short", "", `^violated gate-answers.*wait\(500ms\).*gave up`, false},
		{"timeouts.mjs short", "bounds.max-delay=100ms", `^holds.*500ms`, false},
		{"unreached.mjs tick", "", `^inconclusive.*unreached.mjs set a timer before serve`, false},
		{"unreached.mjs kept", "", `^inconclusive.*holds the real clock.*import fencegate.mjs before`, false},
	} {
		t.Run(c.line+" "+c.set, func(t *testing.T) {
			t.Parallel()
			if !c.quick {
				needs.CI(t)
			}
			line, scenario := clockGate(t, c.line, strings.Fields(c.set)...)
			result := check(t, line, scenario)
			var text strings.Builder
			if result.Verdict == reports.Violated {
				if err := reports.JSON(&text, result.Listings); err != nil {
					t.Fatal(err)
				}
			}
			found := strings.Join([]string{string(result.Verdict), strings.Join(broken(result), " "), result.Reason, strings.Join(result.Provided, " "), text.String()}, " ")
			if !regexp.MustCompile("(?s)" + c.want).MatchString(found) {
				t.Errorf("got %.900s, want %s", found, c.want)
			}
		})
	}
}

// A fresh supply has not searched for the threshold, so it must take that from the steps.
func TestAJumpReplays(t *testing.T) {
	line, scenario := clockGate(t, "tombstone.py")
	for wait, want := range map[string]bool{"59s": false, "1m": true} {
		supply := command.Supply(t.Context(), line, time.Minute)
		t.Cleanup(supply.Close)
		scenario, err := scenario.WithGate(supply)
		if err != nil {
			t.Fatal(err)
		}
		steps := []string{"seal-timer(g1)", "deliver seal(g1)", "wait(" + wait + ")", "deliver open(g1)"}
		result, err := harness.Replay(t.Context(), harness.Trace{Scenario: protocol.Of(scenario), Steps: steps})
		if err != nil || (result.Verdict == reports.Violated) != want {
			t.Errorf("after %s the verdict is %s (%v)", wait, result.Verdict, err)
		}
	}
}

// clocks returns what each clock of the gate in clocks.py or clocks.mjs shows.
func (h *helper) clocks() map[string]float64 {
	h.Helper()
	var reply struct{ Outcome map[string]float64 }
	if err := json.Unmarshal([]byte(h.expect("read", 0, `"clock":true`)), &reply); err != nil || len(reply.Outcome) == 0 {
		h.Fatalf("no clock was shown: %v", err)
	}
	return reply.Outcome
}

func TestEveryClockJumps(t *testing.T) {
	const day = 24 * time.Hour
	for file, l := range map[string]language{"clocks.py": languages[0], "clocks.mjs": languages[1]} {
		for mode, store := range map[string]*mockStore{"in memory": {}, "on a store": newMockStore(t)} {
			t.Run(file+" "+mode, func(t *testing.T) {
				t.Parallel()
				h := startHelper(t, l, file, store)
				h.expect("reset", 0, `"clock"`)
				start := h.clocks()
				expectAll := func(passed time.Duration) {
					for name, seconds := range h.clocks() {
						if got := seconds - start[name]; got != passed.Seconds() {
							t.Errorf("after %v, %s has moved by %v s", passed, name, got)
						}
					}
				}

				h.expect("open", 1, `"blocked"`)
				h.expect("dump", 0, `"timers":[3600000]`)
				h.advance(day)
				expectAll(day)
				h.send("resume", 1)
				if reply, _ := h.next(); strings.Contains(reply, "blocked") || strings.Contains(reply, "error") {
					t.Errorf("the call that slept replied %s", reply)
				}

				h.expect("open", 2, `"blocked"`)
				h.expect("reset", 0, "can")
				expectAll(0)
			})
		}
	}
}
