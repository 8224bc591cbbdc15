// These tests check the Python and Node helpers against the gates in testdata.

package gates_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/internal/gate/command"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

// A language has a folder with its helper and examples, and an archive of that name in testdata.
type language struct{ name, program string }

var languages = []language{{"python", "python3"}, {"node", "node"}}

func archive(t testing.TB, name string) *txtar.Archive {
	t.Helper()
	archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
	if err != nil {
		t.Fatal(err)
	}
	return archive
}

// unpack returns a new folder with the helper, the examples, and the files of its archive and the clock's.
func (l language) unpack(t testing.TB) string {
	t.Helper()
	needs.Program(t, l.program)
	folder := t.TempDir()
	err := errors.Join(os.CopyFS(folder, os.DirFS(l.name)), txtar.Write(archive(t, l.name), folder), txtar.Write(archive(t, "clock"), folder))
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

func (l language) command(folder, file string) string {
	return "cd '" + folder + "' && " + l.program + " " + file
}

const small = `
bounds: {generations: 1, answers: [yes, no], overlap: 2}
faults: {strays: 0, restarts: {planner: 0, lane: 0, server: 0, log: 1}}`

func check(t testing.TB, line string, scenario scenarios.Scenario) reports.Result {
	t.Helper()
	return checkUntil(t, line, scenario, false)
}

// checkUntil may end at the first violation, which spares most of the search of a faulty gate.
func checkUntil(t testing.TB, line string, scenario scenarios.Scenario, firstViolation bool) reports.Result {
	t.Helper()
	supply := command.Supply(t.Context(), line, time.Minute)
	defer supply.Close()
	scenario, err := scenario.WithGate(supply)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	job := protocol.Of(scenario)
	if firstViolation {
		job.TooLong = func() bool { return true }
	}
	result, err := harness.Checker{NoExplain: firstViolation}.Check(ctx, job)
	if err != nil {
		return reports.Result{Verdict: "refused", Reason: err.Error()}
	}
	return result
}

func broken(result reports.Result) (names []string) {
	for _, property := range result.Properties {
		if property.Verdict == reports.Violated {
			names = append(names, property.Name)
		}
	}
	return names
}

// unreduced takes what a helper says of a paused call out of its replies, so that the search knows the
// call by every dump that it has lived through.
const unreduced = ` | python3 -u -c '
import json, sys
for line in sys.stdin:
    reply = json.loads(line)
    known = ("state", "saw") if "did" in reply else ()
    print(json.dumps({key: reply[key] for key in reply if key not in known}))'`

// TestHelpers gives each gate the verdict that its first line wants. In CI it also shows that a call's
// state or saw has merged no two histories, by counting them again in the unreduced search. A wish that ends
// in "later" is for a property that is not the first to break.
func TestHelpers(t *testing.T) {
	scenario, err := scenarios.Parse("small.yaml", []byte(small))
	if err != nil {
		t.Fatal(err)
	}
	for _, l := range languages {
		folder := l.unpack(t)
		for _, file := range archive(t, l.name).Files {
			first, _, _ := strings.Cut(string(file.Data), "\n")
			_, wish, isGate := strings.Cut(first, " want ")
			if !isGate {
				continue
			}
			t.Run(file.Name, func(t *testing.T) {
				t.Parallel()
				wish, twice := strings.CutSuffix(wish, " twice")
				wish, later := strings.CutSuffix(wish, " later")
				wish, quick := strings.CutSuffix(wish, " quick")
				if !quick {
					needs.CI(t)
				}
				verdict, pattern, _ := strings.Cut(wish, " ")
				result := checkUntil(t, l.command(folder, file.Name), scenario, !twice && !later)
				var text strings.Builder
				if err := reports.JSON(&text, result.Listings); err != nil {
					t.Fatal(err)
				}
				found := result.Reason + strings.Join(broken(result), " ") + text.String()
				if string(result.Verdict) != verdict || !regexp.MustCompile(pattern).MatchString(found) {
					t.Fatalf("got %s, want %s: %.600s", result.Verdict, wish, found)
				}
				if !twice {
					return
				}
				t.Run("unreduced", func(t *testing.T) {
					needs.CI(t)
					plain := check(t, l.command(folder, file.Name)+unreduced, scenario)
					if !slices.Equal(broken(plain), broken(result)) || plain.Histories != result.Histories {
						t.Errorf("got %v in %s histories, but unreduced %v in %s %s",
							broken(result), result.Histories, broken(plain), plain.Histories, plain.Reason)
					}
				})
			})
		}
	}
}

// Without these keys every verdict would still be right, but a gate with many pauses would be slow.
func TestPausedCallsSayWhatTheyKnow(t *testing.T) {
	const requests = `{"op":"reset"}
{"op":"open","call":1,"attempt":"a1","generation":1,"hash":"h"}
{"op":"label","call":2,"attempt":"a1","generation":1,"hash":"h","label":"yes"}
`
	for _, gate := range []struct {
		language
		file, key string
	}{
		{languages[0], "sound.py", `"state"`},
		{languages[0], "no_marks.py", `"state"`},
		{languages[0], "async_lock.py", `"state"`},
		{languages[1], "sound.mjs", `"saw"`},
	} {
		cmd := exec.CommandContext(t.Context(), gate.program, gate.file)
		cmd.Dir = gate.unpack(t)
		cmd.Stdin = strings.NewReader(requests)
		if replies, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(replies), gate.key) {
			t.Errorf("%s gave no %s: %v\n%s", gate.file, gate.key, err, replies)
		}
	}
}

// A service's imports can take longer than its search, but what checks the search must start afresh.
func TestASearchReusesTheLastProcess(t *testing.T) {
	line, scenario := clockGate(t, "sound.py")
	starts := filepath.Join(t.TempDir(), "starts")
	supply := command.Supply(t.Context(), "echo >> '"+starts+"'; "+line, time.Minute)
	defer supply.Close()
	scenario, err := scenario.WithGate(supply)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []int{2, 3} {
		result, err := harness.Checker{}.Check(t.Context(), protocol.Of(scenario))
		if lines, _ := os.ReadFile(starts); err != nil || result.Verdict != reports.Holds || len(lines) != want {
			t.Fatalf("got %s (%v) after %d starts, want %d", result.Verdict, err, len(lines), want)
		}
	}
}
