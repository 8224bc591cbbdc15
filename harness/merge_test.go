package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/fencesim/fencesim/reports"
)

// A shardedJob gives the report of one shard, or of the whole job.
type shardedJob func(Shard) (reports.Report, error)

func simulateJob(ctx context.Context, s Simulator, all ...Scenario) shardedJob {
	return func(shard Shard) (reports.Report, error) {
		s.Shard = shard
		return s.SimulateAll(ctx, all)
	}
}

func (job shardedJob) json(t testing.TB, index, count int) string {
	t.Helper()
	report, err := job(Shard{Index: index, Count: count, Build: "v1"})
	if err != nil {
		t.Fatal(err)
	}
	return jsonOf(t, report)
}

func mergeTexts(texts ...string) (reports.Report, error) {
	m := merger{protocol: Fence}
	for i, text := range texts {
		if err := m.add(fmt.Sprintf("%c.json", 'a'+i), []byte(text)); err != nil {
			return reports.Report{}, err
		}
	}
	return m.report()
}

func TestMergeGivesExactlyTheUnshardedResult(t *testing.T) {
	bundled, err := Fence.Load(Checking, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	small := slices.DeleteFunc(slices.Clone(bundled), func(s Scenario) bool { return s.Name == "sound" })
	finite := slices.DeleteFunc(bundled, func(s Scenario) bool { return s.Name == "sound-unbounded" })
	for name, job := range map[string]shardedJob{
		"simulate":               simulateJob(t.Context(), Simulator{Runs: 1001, Seed: 1<<64 - 1}, finite...),
		"fewer runs than shards": simulateJob(t.Context(), Simulator{Runs: 3}, scenarioWith(t, "no-fence", "bounds.attempts=50")),
		"check":                  func(s Shard) (reports.Report, error) { return s.CheckAll(t.Context(), Checker{}, small) },
		"fewer checks than shards": func(s Shard) (reports.Report, error) {
			return s.CheckAll(t.Context(), Checker{}, small[:1])
		},
		"compare": func(s Shard) (reports.Report, error) {
			return Simulator{Runs: 30, Shard: s}.Compare(t.Context(), []Scenario{scenarioWith(t, "no-fence")},
				[]string{"design.fence=none,at-append", "bounds.attempts=1,300", "timing.seal=1s,3s"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := job.json(t, 0, 0)
			orders := [][]int{{4, 2, 5, 1, 3}}
			if name != "simulate" && name != "check" { // each has a smaller job beside it
				orders = append(orders, []int{1})
			}
			for _, order := range orders {
				var texts []string
				for _, index := range order {
					texts = append(texts, job.json(t, index, len(order)))
				}
				merged, err := mergeTexts(texts...)
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(want, jsonOf(t, merged)); diff != "" {
					t.Errorf("-unsharded +merged from %d:\n%s", len(order), diff)
				}
			}
		})
	}
}

func TestMergeRefusesByName(t *testing.T) {
	scenario := scenarioWith(t, "no-fence")
	job := simulateJob(t.Context(), Simulator{Runs: 100}, scenario)
	first, second := job.json(t, 1, 2), job.json(t, 2, 2)
	secondOf := func(s Simulator, scenario Scenario) string {
		return simulateJob(t.Context(), s, scenario).json(t, 2, 2)
	}
	otherBuild, _ := job(Shard{Index: 2, Count: 2, Build: "v2"})
	checked, _ := Shard{Index: 2, Count: 2}.CheckAll(t.Context(), Checker{}, []Scenario{scenario})

	for want, texts := range map[string][]string{
		"shard 2/2 is missing":                                                   {first},
		"shards 1/4, 2/4, 4/4 are missing":                                       {job.json(t, 3, 4)},
		"50/100000 and 99949 more are missing":                                   {job.json(t, maxShards, maxShards)},
		"c.json: shard 1/2 is repeated: it is also in a.json":                    {first, second, first},
		"b.json: shard 2/3 is of another job: a.json is one of 2 shards":         {first, job.json(t, 2, 3)},
		"b.json: shard 2/2 is of another job: --seed is 9 here, but 0 in a.json": {first, secondOf(Simulator{Runs: 100, Seed: 9}, scenario)},
		"--runs is 101 here, but 100 in a.json":                                  {first, secondOf(Simulator{Runs: 101}, scenario)},
		"--draw is hunt here, but both in a.json":                                {first, secondOf(Simulator{Runs: 100, Draw: "hunt"}, scenario)},
		"b.json: shard 2/2 is of another job: the digest of the scenarios is":    {first, secondOf(Simulator{Runs: 100}, scenarioWith(t, "no-fence", "timing.seal=1s"))},
		"fencesim is v2 here, but v1 in a.json":                                  {first, jsonOf(t, otherBuild)},
		"command is check here, but simulate in a.json":                          {first, jsonOf(t, checked)},
		"a.json: not the result of a run with --shard":                           {job.json(t, 0, 0)},
		"b.json: not the result of a run with --shard":                           {first, "[1]"},
		"b.json: the file has more than the limit of 8000000 values":             {first, "[" + strings.Repeat("0,", maxShardValues) + "0]"},
		"b.json:1: not a whole JSON result":                                      {first, ""},
		"b.json:3: not a whole JSON result":                                      {first, second[:20]},
		"b.json: the result has format 2":                                        {first, strings.Replace(second, `"format": 1`, `"format": 2`, 1)},
		`b.json: the result was changed`:                                         {first, strings.Replace(first, `"index": 1`, `"index": 2`, 1)},
		`a.json: the result was changed after it was written; run that shard`:    {strings.ReplaceAll(first, `"timed": 25`, `"timed": 26`), second},
	} {
		if _, err := mergeTexts(texts...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestAShardThatWasCutShortKeepsTheWholeFromPassing(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	simulator, scenario := Simulator{Runs: 1000}, scenarioWith(t, "sound")
	merged, err := mergeTexts(simulateJob(t.Context(), simulator, scenario).json(t, 1, 2), simulateJob(ended, simulator, scenario).json(t, 2, 2))
	if err != nil || merged.Outcome() != reports.Inconclusive || !strings.Contains(merged.Results[0].Reason, "in shard 2/2") {
		t.Errorf("got %+v, %v", merged.Results, err)
	}
}

func savedShards(t testing.TB) (texts []string) {
	for index := 1; index <= 2; index++ {
		data, err := os.ReadFile(fmt.Sprintf("testdata/format-1/shard-%d-of-2.json", index))
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, string(data))
	}
	return texts
}

func TestSavedShardsMergeHoweverTheyWereStored(t *testing.T) {
	saved := savedShards(t)
	want, err := mergeTexts(saved...)
	if err != nil {
		t.Fatal(err)
	}
	if result := want.Results[0]; result.Verdict != reports.Violated || result.Simulation.Timed != 100 || result.Properties[7].Trace == nil {
		t.Fatalf("the saved shards merge to %s", jsonOf(t, want))
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(saved[1], "\n", "\r\n"))
	var tree any
	_ = json.Unmarshal([]byte(saved[1]), &tree)
	sorted, _ := json.Marshal(tree)
	for name, text := range map[string]string{"BOM": "\ufeff" + saved[1] + " \n\n", "UTF-16": utf16, "sorted keys on one line": string(sorted)} {
		if got, err := mergeTexts(saved[0], text); err != nil || jsonOf(t, got) != jsonOf(t, want) {
			t.Errorf("%s: another result, or %v", name, err)
		}
	}
}

// FuzzMerge gives its input a right digest, or it would never get past that.
func FuzzMerge(f *testing.F) {
	saved := savedShards(f)
	var second reports.Report
	if err := json.Unmarshal([]byte(saved[1]), &second); err != nil {
		f.Fatal(err)
	}
	compact, _ := json.Marshal(second.Shard.Work)
	for _, seed := range []string{string(compact), `{"tallies":[null]}`, `{"checks":[null],"comparison":{"rows":[{}]}}`, saved[1]} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = mergeTexts(saved[0], string(data))
		if shard := *second.Shard; json.Valid(data) {
			shard.Work = data
			shard.Digest = digest(shard)
			text := jsonOf(t, reports.Report{Format: reports.Format, Shard: &shard})
			if merged, err := mergeTexts(text, saved[0]); err == nil && merged.Results[0].Simulation.Violations == nil {
				t.Fatal("one shard undid the violation that another found")
			}
		}
	})
}
