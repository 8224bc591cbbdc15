package reports_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/audit"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

var hostileTexts = []string{
	"<img src=x onerror=alert(1)></details><br>",
	"a | b \\| c\\",
	"x\n```\n# title\r\nend\nparticipant evil",
	"[a](http://example.test) ![b](c) www.example.test https://example.test me@example.test",
	"*a* _b_ `c` ~~d~~ $$e$$ &amp; @team #12 :tada:",
	"a; planner->>log: b %% c #59; wrap: style classDef",
	"%%{init: {'theme': 'dark'}}%%",
	"]]></failure>\x00\x1b[31m\u202e\ufffe ﬂ°lt¶ß \"'",
	"````````",
}

// A page is what .ci/read-markdown.js makes of a document.
type page struct {
	Tags     []string
	Text     string
	Diagrams []struct {
		Actors []string
		Lines  []int
	}
}

func renderMarkdown(t *testing.T, all ...reports.Report) (pages []page) {
	t.Helper()
	node := needs.Program(t, "node")
	needs.Program(t, "../.ci/node_modules/.bin/marked") // from npm ci, in .ci
	var documents []string
	for _, report := range all {
		var document strings.Builder
		if err := reports.Markdown(&document, report, false); err != nil {
			t.Fatal(err)
		}
		documents = append(documents, document.String())
	}
	input, _ := json.Marshal(documents)
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), node, "../.ci/read-markdown.js")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &complaints)
	}
	if err := json.Unmarshal(output, &pages); err != nil {
		t.Fatal(err)
	}
	return pages
}

func checked(t *testing.T, names []string, assignments ...string) reports.Report {
	t.Helper()
	all, err := scenarios.Load(names, assignments)
	if err != nil {
		t.Fatal(err)
	}
	report, err := harness.Checker{}.CheckAll(t.Context(), protocol.All(all))
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func replayed(t *testing.T, steps string, assignments ...string) reports.Report {
	t.Helper()
	scenario, _ := scenarios.Default().With(assignments...)
	scenario.Name = "replay"
	result, err := harness.Replay(t.Context(), harness.Trace{Scenario: protocol.Of(scenario), Steps: harness.TypedSteps(steps)})
	if err != nil {
		t.Fatal(err)
	}
	return reports.Report{Results: []reports.Result{result}}
}

// withText puts a text in place of every string that a user, a gate or a merged file could choose.
func withText(t *testing.T, report reports.Report, text string) (changed reports.Report) {
	t.Helper()
	free := strings.Fields("scenario about reason name order event why result input step to from returns field before after " +
		"property promise expected observed command overtaken choice value unmet impossible attempt generation call time keys values " +
		"did resent elapsed claim label text assumes provided bound because")
	var replace func(key string, value any) any
	replace = func(key string, value any) any {
		switch value := value.(type) {
		case map[string]any:
			delete(value, "trace")
			for key := range value {
				value[key] = replace(key, value[key])
			}
		case []any:
			for i := range value {
				value[i] = replace(key, value[i])
			}
		case string:
			if slices.Contains(free, key) && value != "" {
				return text
			}
		}
		return value
	}
	var tree any
	data, _ := json.Marshal(report)
	_ = json.Unmarshal(data, &tree)
	data, _ = json.Marshal(replace("", tree))
	if err := json.Unmarshal(data, &changed); err != nil {
		t.Fatal(err)
	}
	return changed
}

// everyKind has a report of each shape that the renderings treat in its own way.
func everyKind(t *testing.T) []reports.Report {
	t.Helper()
	unmet := checked(t, []string{"check-then-append", "buffered-writes"})
	order := &unmet.Results[0].Orders[0]
	order.Name, order.Verdict, order.Unmet = "late", reports.Violated, []string{"expected auths 1, observed 0"}
	unmet.Results[0].Graded = reports.Violated
	unmet.Results[0].Listings[0].Steps[0].Did = "UPDATE runs SET auths = 1"
	unmet.Results[0].Assumes = []string{"a call is atomic"}
	unmet.Results[0].Kept = []reports.KeptBound{{Bound: "there is 1 attempt", Because: "the gate is supplied"}}
	all, _ := scenarios.Load([]string{"check-then-append"}, nil)
	run, err := harness.Run(t.Context(), protocol.All(all), nil)
	if err != nil {
		t.Fatal(err)
	}
	simulator := harness.Simulator{Runs: 500, Seed: 1, Draw: harness.Draws[0], Workers: 1}
	compared, err := simulator.Compare(t.Context(), protocol.All(all), []string{"design.accept"})
	if err != nil {
		t.Fatal(err)
	}
	return []reports.Report{unmet, run, compared, audited(t)}
}

func audited(t *testing.T) reports.Report {
	t.Helper()
	summary, err := audit.Read(audit.Options{}, audit.Source{Name: "log.jsonl", Reader: strings.NewReader(`{"op":"open","attempt":"job","generation":1}
{"op":"seal","attempt":"job","generation":1,"auths":0}
{"op":"label","attempt":"job","generation":1,"label":"yes","result":"accept"}
`)})
	if err != nil || len(summary.Result().Audit.Findings) != 1 {
		t.Fatal(summary, err)
	}
	broken := reports.Property{Name: summary.Result().Audit.Findings[0].Breaches[0].Property, Verdict: reports.Violated}
	return reports.Report{Results: []reports.Result{{Scenario: "log", Verdict: reports.Violated, Properties: []reports.Property{broken}, Audit: summary.Result().Audit}}}
}

func TestMarkdownShowsTheLinesOfAFinding(t *testing.T) {
	var out strings.Builder
	if err := reports.Markdown(&out, audited(t), false); err != nil || !strings.Contains(out.String(), "| ❌ | line 3 |") {
		t.Errorf("%v\n%s", err, &out)
	}
}

func TestADiagramShowsTheStartOfWhatTheCodeDid(t *testing.T) {
	report := replayed(t, "deliver open(g1)")
	report.Results[0].Listings[0].Steps[0].Did = "INSERT INTO runs " + strings.Repeat("x", 1000)
	var out strings.Builder
	want := "Note over log: INSERT INTO runs<br>" + strings.Repeat("x", 53) + "...\n"
	if err := reports.Markdown(&out, report, false); err != nil || !strings.Contains(out.String(), want) {
		t.Errorf("%v\n%s", err, &out)
	}
}

func TestMermaidAcceptsEveryDiagram(t *testing.T) {
	small := slices.DeleteFunc(scenarios.BundledNames(), func(name string) bool { return name == "sound" })
	bundled := checked(t, small)
	faults := replayed(t, "stray(g1); duplicate open(g1); deliver opened(g1); drop classify(g1); restart log", "faults.drops=1")
	long := replayed(t, strings.Repeat("restart lane;", 300)+"seal-timer(g1); deliver seal(g1)"+strings.Repeat(";restart lane", 200),
		"faults.restarts=500", "design.early-seal=ignore")
	all := []reports.Report{replayed(t, ";"), faults, long}
	for _, result := range bundled.Results { // together they would not fit in one document
		all = append(all, reports.Of(result))
	}
	pages := renderMarkdown(t, all...)

	for i, result := range bundled.Results {
		if got := len(pages[3+i].Diagrams); got != len(result.Listings) {
			t.Errorf("%s: %d diagrams for %d counterexamples", result.Scenario, got, len(result.Listings))
		}
	}
	for _, page := range pages {
		for _, diagram := range page.Diagrams {
			if !slices.Equal(diagram.Actors, []string{"planner", "lane", "server", "log"}) {
				t.Errorf("actors: %q", diagram.Actors)
			}
		}
	}
	for page, wanted := range map[int][]string{
		1: {"planner-->>log: 2. open(g1) DUPLICATED", "planner--xlane: 4. classify(g1) DROPPED", "Note over log: 5. RESTART"},
		2: {"steps 1 to 202 are left out", "BREAKS seal-is-terminal", "steps 303 to 502 are left out"},
	} {
		for _, want := range wanted {
			if !strings.Contains(pages[page].Text, want) {
				t.Errorf("document %d lacks %q", page, want)
			}
		}
	}
}

func TestTextStaysTextInMarkdownAndMermaid(t *testing.T) {
	texts := append([]string{"harmless text"}, hostileTexts...) // with a blank, so that it too needs a stand-in as a node
	var all []reports.Report
	for _, report := range everyKind(t) {
		for _, text := range texts {
			all = append(all, withText(t, report, text))
		}
	}
	for pages := range slices.Chunk(renderMarkdown(t, all...), len(texts)) {
		for i, page := range pages {
			if diff := cmp.Diff([]any{pages[0].Tags, pages[0].Diagrams}, []any{page.Tags, page.Diagrams}); diff != "" {
				t.Errorf("%q changes the structure:\n%s", texts[i], diff)
			}
			title, _, _ := strings.Cut(page.Text, "sequenceDiagram")
			if !strings.Contains(strings.ReplaceAll(title, "\u2060", ""), reports.Printable(texts[i])) {
				t.Errorf("%q does not read as it was written:\n%s", texts[i], title)
			}
			if strings.Contains(title, "@team") || strings.Contains(title, "#12") || strings.Contains(title, ":tada:") {
				t.Errorf("%q would still mention, refer or turn into an emoji", texts[i])
			}
		}
	}
}

func TestMarkdownFitsInACommentAndKeepsTheFailures(t *testing.T) {
	few := checked(t, []string{"label-then-seal", "check-then-append"}, "bounds.retries=0")
	for _, c := range []struct {
		passes, failures int
		leftOut          string
	}{
		{3, 2, ""},
		{2000, 3, `the rows of \d+ ok; some or all of the details of 2000 ok\.`},
		{5, 100, `: (the rows of \d ok; )?some or all of the details of \d\d failed, 5 ok\.`},
	} {
		report := reports.Of(slices.Concat(slices.Repeat(few.Results[:1], c.passes), slices.Repeat(few.Results[1:], c.failures))...)
		var out strings.Builder
		if err := reports.Markdown(&out, report, false); err != nil {
			t.Fatal(err)
		}
		text := out.String()
		_, note, _ := strings.Cut(text, "**Left out**")
		if len(text) > 65_536 || (note == "") != (c.leftOut == "") || !regexp.MustCompile(c.leftOut).MatchString(note) {
			t.Errorf("%+v: %d bytes, and %q", c, len(text), note)
		}
		if rows := strings.Count(text, "| ❌ |"); rows != c.failures || strings.Count(text, "sequenceDiagram") < min(c.failures, 10) {
			t.Errorf("%+v: the failures are not kept:\n%.2000s", c, text)
		}
	}
}

func TestMarkdownOfOneLongHistoryKeepsItsDiagram(t *testing.T) {
	var out strings.Builder
	long := replayed(t, strings.Repeat("restart lane;", 1000)+strings.Repeat("restart planner;", 900)+"seal-timer(g1); deliver seal(g1)",
		"faults.restarts=1000", "design.early-seal=ignore")
	if err := reports.Markdown(&out, long, false); err != nil {
		t.Fatal(err)
	}
	if text := out.String(); len(text) > 65_536 || !strings.Contains(text, "BREAKS seal-is-terminal") || !strings.Contains(text, "details of 1 failed") {
		t.Errorf("%d bytes:\n%.9000s", len(text), text)
	}
}
