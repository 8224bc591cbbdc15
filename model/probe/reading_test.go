package probe_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/model/probe"
)

func ExampleNewReport() {
	var summaries []probe.Summary
	for _, model := range []string{"model-a", ""} {
		row := `{"request_id": "r1", "attempt_index": 1, "model": "` + model + `", "outcome": "ok", "payload_keys": ["answer"]}`
		summary, err := probe.Summarize(fmt.Sprint("file ", len(summaries)+1), strings.NewReader(row))
		if err != nil {
			panic(err)
		}
		summaries = append(summaries, summary)
	}
	report := probe.NewReport(summaries...)
	fmt.Println(report.Comparison.Withheld)
	// Output: [the model id is missing in 1 of the 1 rows of file 2]
}

func rules(readings []probe.Reading) string {
	var names []string
	for _, r := range readings {
		names = append(names, r.Rule)
	}
	return strings.Join(names, " ")
}

func TestDecisionTable(t *testing.T) {
	for _, c := range []struct {
		file requests
		want string
	}{
		{requests{"a ok": 40}, "rarely-fires"},
		{requests{"a ok": 36, "a a ok": 4}, "rarely-fires"},
		{requests{"a ok": 35, "a a ok": 5}, "unclear"},
		{requests{"a ok": 38, "a give_up": 2}, "rarely-fires"},
		{requests{"a ok": 37, "a give_up": 3}, "unclear"},
		{requests{"a ok": 28, "a a ok": 12}, "unclear"},
		{requests{"a ok": 27, "a a ok": 13}, "stable-failure"},
		{requests{"a ok": 32, "a a a give_up": 8}, "never-recovers stable-failure gives-up"},
		{requests{"a ok": 33, "a a a give_up": 7}, "never-recovers stable-failure"},
		{requests{"a ok": 20, "a a ok": 19, "_error a ok": 1}, "stable-failure working-retry"},
		{requests{"a ok": 39, "a b ok": 1}, "re-roll"},
		{requests{"a ok": 20, "a a b ok": 20}, "re-roll"},
		{requests{"a ok": 20, "a _error b ok": 20}, "re-roll"},
		{requests{"a ok": 20, "a a,b ok": 20}, "working-retry"},
		{requests{"a,b,note ok": 20, "a,note a,b ok": 20}, "working-retry"},
		{requests{"id,x ok": 20, "id,x id,y ok": 20}, "re-roll"},
		{requests{"a ok": 20, "a@1 b@1 ok": 20}, "working-retry"},
		{requests{"a ok": 20, "_error a ok": 20}, "errors working-retry"},
		{requests{"_error _error _error give_up": 40}, "never-recovers errors gives-up"},
		{requests{"a ok": 20, "a@1 a@2 ok": 20}, "changed-request"},
		{requests{"a ok": 20, "a@1 _error a@2 ok": 20}, "changed-request"},
		{requests{"a ok": 20, "a#1 a#1 a#2 ok": 20}, "stable-failure repeated-answer"},
		{requests{"a ok": 33, "a#1 a#2 a#1 give_up": 7}, "never-recovers stable-failure repeated-answer"},
		{requests{"a ok": 20, "a#1 a#2 a#3 ok": 20}, "stable-failure"},
		{requests{"a ok": 30, "-~cut_off -~cut_off -~cut_off give_up": 10}, "never-recovers cut-off gives-up"},
		{requests{"a ok": 20, "-~not_json a ok": 20}, "not-json working-retry"},
		{requests{"a ok": 30, "- - - give_up": 10}, "never-recovers not-json gives-up"},
		{requests{"a ok": 20, "-~json -~json a ok": 20}, "stable-failure"},
		{requests{"-~not_json ok": 20, "-~not_json -~not_json ok": 20}, "stable-failure"},
		{requests{"- ok": 20, "- - ok": 20}, "stable-failure"},
		{requests{"-@1 -@2 -@3 give_up": 40}, "never-recovers changed-request gives-up"},
		{requests{"a@+ a@++ a@+++ give_up": 40}, "never-recovers growing-request changed-request gives-up"},
		{requests{"a@+ a@1++ a@2++ ok": 40}, "changed-request"},
		{requests{"a ok": 20, "_error@1 a@2 ok": 20}, "changed-after-error changed-request errors"},
		{requests{"a ok": 20, "_error@1 a@1 a@2 ok": 20}, "changed-request"},
		{requests{"a ok": 39, "a a retry": 1}, "rarely-fires"},
	} {
		readings := probe.NewReport(c.file.summary(t, "m")).Files[0].Readings
		deletes := slices.ContainsFunc(readings, func(r probe.Reading) bool { return strings.Contains(r.Action, "Delete") })
		if got := rules(readings); got != c.want || deletes != (c.want == "re-roll") {
			t.Errorf("%v: got %s (deletes: %v), want %s", c.file, got, deletes, c.want)
		}
		keeps := slices.ContainsFunc(readings, func(r probe.Reading) bool { return strings.Contains(strings.ToLower(r.Action), "keep the retry") })
		if keeps && strings.HasPrefix(c.want, "never-recovers") {
			t.Errorf("%v: an action keeps a retry that never helped: %+v", c.file, readings)
		}
	}
}

func TestComparison(t *testing.T) {
	file := func(model string, giveUp, of int) probe.Summary {
		return requests{"a a give_up": giveUp, "a ok": of - giveUp}.summary(t, model)
	}
	for i, c := range []struct {
		files []probe.Summary
		want  string
	}{
		{[]probe.Summary{file("a", 1, 40), file("b", 2, 40)}, "no-sharp-difference"},
		{[]probe.Summary{file("a", 10, 1000), file("b", 50, 1000)}, "no-sharp-difference"},
		{[]probe.Summary{file("a", 2, 40), file("b", 7, 40)}, "too-few-requests"},
		{[]probe.Summary{file("a", 14, 40), file("b", 2, 40)}, "model-sensitive"},
		{[]probe.Summary{file("a", 6, 40), file("b", 14, 40), file("c", 1, 40)}, "model-sensitive"},
		{[]probe.Summary{file("a", 16, 40), file("b", 20, 40)}, "not-model-specific"},
		{[]probe.Summary{file("a", 10, 40), file("b", 35, 40)}, "not-model-specific model-sensitive"},
		{[]probe.Summary{file("a", 20, 40), file("a", 20, 40)}, "no-sharp-difference"},
		{[]probe.Summary{file("a", 2, 40), file("A", 14, 40)}, "setup-sensitive"},
		{[]probe.Summary{requests{"a a a ok": 40}.summary(t, "a"), file("b", 14, 40)}, "setup-sensitive"},
	} {
		if got := rules(probe.NewReport(c.files...).Comparison.Readings); got != c.want {
			t.Errorf("case %d: got %s, want %s", i, got, c.want)
		}
	}
}

func TestComparisonIsWithheld(t *testing.T) {
	a := requests{"a ok": 40}.summary(t, "a")
	half, otherHalf := requests{"a ok": 20}, requests{"b ok": 20}
	for want, lines := range map[string][]string{
		"the request counts differ: a.jsonl has 40 and b has 60": append(half.lines("m"), requests{"c ok": 40}.lines("M ")...),
		"the model id is missing in 20 of the 40 rows of b":      append(half.lines("m"), otherHalf.lines(" ")...),
		"the model ids in b are mixed: m, n":                     append(half.lines("m"), otherHalf.lines("n")...),
		"b has no final row for 1 of its 40 requests":            requests{"a ok": 39, "a retry": 1}.lines("m"),
	} {
		c := probe.NewReport(a, summarize(t, "b", lines)).Comparison
		if !slices.Equal(c.Withheld, []string{want}) || c.Readings != nil || c.Differences != nil {
			t.Errorf("got %+v, want only: %s", c, want)
		}
	}
}
