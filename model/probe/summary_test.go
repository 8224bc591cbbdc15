package probe_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/probe"
)

func ExampleSummarize() {
	rows := `
{"request_id": "r1", "attempt_index": 1, "model": "m", "outcome": "retry", "elapsed_ms": 900, "payload_keys": ["_error"]}
{"request_id": "r1", "attempt_index": 2, "model": "m", "outcome": "ok", "elapsed_ms": 410, "payload_keys": ["answer"]}
{"request_id": "r2", "attempt_index": 1, "model": "m", "outcome": "ok", "elapsed_ms": 380, "payload_keys": ["answer"]}`
	summary, err := probe.Summarize("rows", strings.NewReader(rows))
	if err != nil {
		panic(err)
	}
	fmt.Println(summary.Requests, summary.SuccessRate, summary.AttemptsPerRequest, summary.GiveUp, summary.ReshapedRetries)
	fmt.Println(summary.ReshapedByCause.AfterError, "after an error")
	// Output:
	// 2 1 1.5 0 1
	// 1 after an error
}

// requests maps a request to how often it occurs. A request is its attempts, then its last
// outcome. An attempt is its keys with commas between, or "-", then perhaps @request, #output and ~form.
// A request that ends in plus signs has as many bytes.
type requests map[string]int

func (r requests) lines(model string) (lines []string) {
	for request, times := range r {
		words := strings.Fields(request)
		for n := range times {
			for i, word := range words[:len(words)-1] {
				row := probe.Row{RequestID: fmt.Sprint(request, n), AttemptIndex: i + 1, Model: model, Outcome: probe.Retry}
				word, form, _ := strings.Cut(word, "~")
				row.OutputForm = probe.Form(form)
				row.RequestBytes = strings.Count(word, "+")
				word, row.OutputHash, _ = strings.Cut(word, "#")
				word, row.RequestHash, _ = strings.Cut(word, "@")
				row.PayloadKeys = slices.DeleteFunc(strings.Split(word, ","), func(key string) bool { return key == "-" })
				if i == len(words)-2 {
					row.Outcome = probe.Outcome(words[i+1])
				}
				line, _ := json.Marshal(row)
				lines = append(lines, string(line)+"\n")
			}
		}
	}
	return lines
}

func summarize(t rapid.TB, name string, lines []string) probe.Summary {
	t.Helper()
	summary, err := probe.Summarize(name, strings.NewReader(strings.Join(lines, "")))
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func (r requests) summary(t *testing.T, model string) probe.Summary {
	return summarize(t, model+".jsonl", r.lines(model))
}

type fiveNumbers struct {
	Requests           int     `json:"requests"`
	SuccessRate        float64 `json:"success_rate"`
	AttemptsPerRequest float64 `json:"attempts_per_request"`
	GiveUp             int     `json:"give_up"`
	ReshapedRetries    int     `json:"reshaped_retries"`
}

func five(s probe.Summary) fiveNumbers {
	return fiveNumbers{s.Requests, s.SuccessRate, s.AttemptsPerRequest, s.GiveUp, s.ReshapedRetries}
}

func TestRoundingIsPythons(t *testing.T) {
	for want, file := range map[fiveNumbers]requests{
		{16, 0.062, 1.12, 15, 0}: {"a ok": 1, "a a give_up": 2, "a give_up": 13}, // 0.0625 and 1.125 are true ties
		{16, 0.188, 1.38, 13, 0}: {"a ok": 3, "a a give_up": 6, "a give_up": 7},  // so are 0.1875 and 1.375
		{40, 1, 1.02, 0, 0}:      {"a ok": 39, "a a ok": 1},                      // 1.025 is stored a little low
		{40, 1, 1.07, 0, 0}:      {"a ok": 37, "a a ok": 3},
		{40, 1, 1.23, 0, 0}:      {"a ok": 31, "a a ok": 9}, // and 1.225 a little high
	} {
		if got := five(file.summary(t, "m")); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func randomRequests(random *rand.Rand) requests {
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	file := requests{}
	for range 1 + random.IntN(80) {
		var request string
		for range 1 + random.IntN(4) {
			request += pick("a", "a,b", "b,a", "c", "-", "_error") + pick("", "@1", "@2") + pick("", "#1", "#2") + " "
		}
		file[request+pick("ok", "ok", "give_up", "retry")]++
	}
	return file
}

func TestFiveNumbersMatchPlainPython(t *testing.T) {
	python := exec.Command(needs.Program(t, "python3"), "testdata/plain.py")
	random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	var ours []fiveNumbers
	for i := range 200 {
		lines, path := randomRequests(random).lines("m"), filepath.Join(dir, fmt.Sprint(i))
		if err := os.WriteFile(path, []byte(strings.Join(lines, "")), 0o600); err != nil {
			t.Fatal(err)
		}
		python.Args, ours = append(python.Args, path), append(ours, five(summarize(t, path, lines)))
	}
	output, err := python.Output()
	if err != nil {
		t.Fatal(err)
	}
	theirs := json.NewDecoder(bytes.NewReader(output))
	for i, got := range ours {
		var want fiveNumbers
		if err := theirs.Decode(&want); err != nil || got != want {
			t.Errorf("file %d: got %v, want %v (%v)", i, got, want, err)
		}
	}
}

func TestOrderOfRowsDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := randomRequests(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))).lines("m")
		slices.Sort(lines)
		shuffled := rapid.Permutation(lines).Draw(t, "rows")
		if diff := cmp.Diff(summarize(t, "f", lines), summarize(t, "f", shuffled), cmpopts.IgnoreUnexported(probe.Summary{})); diff != "" {
			t.Error(diff)
		}
	})
}

func TestCausesOfReshaping(t *testing.T) {
	for request, want := range map[string]probe.Causes{
		"a a ok":                {},
		"a a b ok":              {},
		"_error _error give_up": {},
		"_error a ok":           {AfterError: 1},
		"a _error a ok":         {IntoError: 1},
		"a a,b ok":              {AddedKeys: 1},
		"- a ok":                {AddedKeys: 1},
		"a@1 a,b@2 ok":          {AddedKeys: 1},
		"a,b a ok":              {DroppedKeys: 1},
		"b,a a,b ok":            {Reordered: 1},
		"a b a,b ok":            {PartialKeys: 1},
		"a@1 b@1 ok":            {SameRequest: 1},
		"a b ok":                {Rerolled: 1},
		"a,b a,c give_up":       {Rerolled: 1},
		"a,b a,c ok":            {Rerolled: 1},
		"a@1 b@2 ok":            {Rerolled: 1},
	} {
		s := requests{request: 1}.summary(t, "m")
		if s.ReshapedByCause != want || (s.ReshapedRetries == 0) != (want == probe.Causes{}) {
			t.Errorf("%s: %d reshaped, %+v", request, s.ReshapedRetries, s.ReshapedByCause)
		}
	}
}

func TestKeysThatNeverRepeat(t *testing.T) {
	file := requests{}
	for i := range 3000 {
		file[fmt.Sprintf("a k%d ok", i)]++
		file[fmt.Sprintf("k%d k%d give_up", i, i)]++
	}
	lines := file.lines("m")
	slices.SortFunc(lines, func(a, b string) int {
		return strings.Index(a, `"attempt_index":2`) - strings.Index(b, `"attempt_index":2`)
	})
	if s := summarize(t, "f", lines); s.ReshapedRetries != 3000 || s.ReshapedByCause.Rerolled != 3000 {
		t.Errorf("got %+v", s)
	}
}

func TestUnfinishedRequestsWidenTheIntervals(t *testing.T) {
	s := requests{"a ok": 38, "a retry": 2}.summary(t, "m")
	if five(s) != (fiveNumbers{40, 0.95, 1, 0, 0}) || s.Unfinished != 2 {
		t.Errorf("got %+v", s)
	}
	if got := fmt.Sprint(s.Intervals.SuccessRate, s.Intervals.GiveUp); got != "{0.834 1} {0 0.166}" {
		t.Errorf("got the intervals %s", got)
	}
}

func row(id string, index any, outcome string) string {
	return fmt.Sprintf(`{"request_id":%q,"attempt_index":%v,"outcome":%q,"payload_keys":[]}`+"\n", id, index, outcome)
}

func TestUntidyRows(t *testing.T) {
	for name, lines := range map[string][]string{
		"counted from 0": {row("r", 0, "retry"), row("r", 1, "ok")},
		"typed by hand":  {row("r ", `"1"`, "Retry"), "\r\n", row("r", "2.0", "OK ")},
		"cut off":        {row("r", 1, "retry"), row("r", 2, "ok"), row("s", 1, "ok")[:30]},
		"keys respelled": {strings.Replace(row("r", 1, "retry"), "[]", `["é","b"]`, 1), strings.Replace(row("r", 2, "ok"), "[]", `[ "\u00e9", "b" ]`, 1)},
	} {
		if got := five(summarize(t, name, lines)); got != (fiveNumbers{1, 1, 2, 0, 0}) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "f: the file is empty",
		"\uFEFF\r\n \n":                          "f: the file is empty",
		`{"request_id":`:                         "f:1: the last line is cut off",
		`{"op":"open"}`:                          "f:1: request_id is missing",
		row(" ", 1, "ok"):                        "f:1: request_id is empty",
		row("r", -1, "ok"):                       "f:1: attempt_index must count attempts from 1",
		row("r", 1, "gave_up"):                   `f:1: unknown outcome "gave_up"; did you mean "give_up"?`,
		row("r", 2, "ok"):                        `f:1: request "r" has attempt 2, but no row for attempt 1`,
		row("r", 1, "retry") + row("r", 3, "ok"): `f:2: request "r" has attempt 3, but no row for attempt 2`,
		row("r", 1, "ok") + row("r", 1, "ok"):    `f:2: request "r" has attempt 1 here and on line 1`,
		row("r", 2, "ok") + row("r", 1, "ok"):    `f:1: request "r" goes on after it ended with ok on line 2`,
		"{\"a\":\n" + row("r", 1, "ok"):          "f:1: each line must hold one whole JSON object",
	} {
		if _, err := probe.Summarize("f", strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestFormat1StillOpens(t *testing.T) {
	saved, err := os.ReadFile("testdata/format-1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	s := summarize(t, "saved", []string{string(saved)})
	if five(s) != (fiveNumbers{3, 0.667, 2, 1, 1}) || *s.ChangedRequests != 1 || *s.RepeatedAnswers != 1 || s.ErrorAttempts != 1 {
		t.Errorf("got %+v", s)
	}
}

func FuzzSummarize(f *testing.F) {
	f.Add(strings.Join(requests{"a@1#1 b@2#1 give_up": 1, "_error a ok": 1, "a retry": 1}.lines("m"), ""))
	f.Add(`{"request_id":1,"attempt_index":0,"outcome":"ok","payload_keys":[],"elapsed_ms":1e308}
{"request_id":2,"attempt_index":0,"outcome":"ok","payload_keys":[],"elapsed_ms":-1e308}`)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := probe.Summarize("f", strings.NewReader(text))
		if err != nil {
			return
		}
		c := s.ReshapedByCause
		if s.Succeeded+s.GiveUp+s.Unfinished != s.Requests ||
			c.AfterError+c.IntoError+c.AddedKeys+c.DroppedKeys+c.Reordered+c.PartialKeys+c.SameRequest+c.Rerolled != s.ReshapedRetries {
			t.Errorf("the parts do not add up: %+v", s)
		}
		if _, err := json.Marshal(probe.NewReport(s, s)); err != nil {
			t.Error(err)
		}
	})
}
