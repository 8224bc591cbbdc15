package linear_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
)

// A request is a read, a write of to, or a swap of from for to, as Jepsen's logs of etcd word them.
type request struct{ verb, from, to string }

var register = linear.Spec{
	Model: porcupine.Model{
		Init: func() any { return "nil" },
		Step: func(state, input, output any) (bool, any) {
			// Porcupine's own tests let a call that never answered have any output.
			gives := func(want any) bool { return output == want || output == linear.Unknown{} }
			switch in := input.(request); {
			case in.verb == ":read":
				return gives(state), state
			case in.verb == ":cas" && state != in.from:
				return gives(":fail"), state
			default:
				return gives(":ok"), in.to
			}
		},
	},
	Outputs: func(input any) []any {
		if input.(request).verb == ":read" {
			return []any{"nil", "0", "1", "2", "3", "4"}
		}
		return []any{":ok", ":fail"}
	},
}

// etcdLogs reads the logs that come with porcupine. A call that timed out may take effect at any
// later time, so it stays running.
func etcdLogs(t testing.TB) (logs [][]any) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/anishathalye/porcupine").Output()
	files, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(module)), "test_data/jepsen/etcd_*.log"))
	if err != nil || len(files) == 0 {
		t.Fatal("porcupine's logs are not found:", err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var events []any
		running := map[string]request{}
		for line := range strings.Lines(strings.NewReplacer("[", "", "]", "").Replace(string(text))) {
			words := strings.Fields(line)
			if len(words) < 7 || words[4] == ":info" {
				continue
			}
			client, status, verb, value := words[3], words[4], words[5], words[len(words)-1]
			event := linear.Event{Input: running[client], Output: status, Client: client}
			switch {
			case status == ":invoke":
				running[client] = request{verb, words[6], value}
				event = linear.Event{Input: running[client], Client: client}
			case value == ":timed-out":
				event.Output = linear.Unknown{}
			case verb == ":read":
				event.Output = value
			}
			events = append(events, event)
		}
		logs = append(logs, events)
	}
	return logs
}

func record(events []any) *linear.History {
	var history linear.History
	history.Record(events)
	return &history
}

// judges are the ways to tell whether a log is linearizable.
var judges = []struct {
	name  string
	judge func(events []any) bool
}{
	{"porcupine", func(events []any) bool {
		return !slices.ContainsFunc(record(events).Partitions, func(p *linear.Partition) bool {
			return !porcupine.CheckOperations(register.Model, p.Calls)
		})
	}},
	{"History", func(events []any) bool { return record(events).Linearizable(register) }},
	{"Monitor", func(events []any) bool {
		observer := linear.NewMonitor(register, "linearizable").Observer(sim.Address{}, nil, "etcd")
		var findings sim.Findings
		state := observer.Start
		for _, event := range events {
			state = observer.Observe(state, event.(linear.Event), &findings)
		}
		return reflect.ValueOf(findings).IsZero()
	}},
}

func TestJudgesAgreeOnRealLogs(t *testing.T) {
	verdicts := map[bool]int{}
	for i, events := range etcdLogs(t)[:7] {
		want := judges[0].judge(events)
		verdicts[want]++
		for _, j := range judges[1:] {
			if j.judge(events) != want {
				t.Errorf("log %d: porcupine says %v, and %s the opposite", i, want, j.name)
			}
		}
	}
	if len(verdicts) != 2 {
		t.Errorf("the logs did not have both verdicts: %v", verdicts)
	}
}

func BenchmarkEtcd(b *testing.B) {
	logs := etcdLogs(b)
	for _, j := range judges {
		b.Run(j.name, func(b *testing.B) {
			linearizable := 0
			for b.Loop() {
				linearizable = 0
				for _, events := range logs {
					if j.judge(events) {
						linearizable++
					}
				}
			}
			b.ReportMetric(float64(linearizable), "linearizable")
		})
	}
}
