package page_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

// The tests of this file are about what a page leads its reader to believe.

const (
	small    = "bounds: {generations: 1, retries: 0, answers: [yes]}\nfaults: {duplicates: 0, strays: 0, restarts: 0}\n"
	untested = "design: {fence: none}\nbounds: {generations: 1, retries: 0, answers: [no]}\nfaults: {duplicates: 0, strays: 0, restarts: 0}\n"
	racy     = small + "design: {fence: at-gate}\n"
)

// written saves scenarios, each a path followed by its text, and loads them as a command would.
func written(t *testing.T, pathsAndTexts ...string) []harness.Scenario {
	dir := t.TempDir()
	var files []string
	for i := 0; i < len(pathsAndTexts); i += 2 {
		file := filepath.Join(dir, pathsAndTexts[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, []byte(pathsAndTexts[i+1]), 0o666)); err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	return protocol.All(must(scenarios.Load(files, nil)))
}

func checkedPage(t *testing.T, all ...harness.Scenario) tab {
	return newTab(t, saved(t, must(harness.Checker{NoExplain: true}.CheckAll(t.Context(), all))))
}

func TestNothingUntestedIsGreen(t *testing.T) {
	scenario := written(t, "a.yaml", untested)[0]
	page := checkedPage(t, scenario)
	page.shows(".properties .status", strings.Repeat("untested | ", 7)+"untested")
	page.shows(".figures > :nth-child(2) dd", "untested")
	page.nothingIsGreen()

	page = newTab(t, serveTrace(t, harness.Trace{Scenario: scenario}, 0))
	page.offers("deliver open(g1): untested", "seal-timer(g1): untested")
	page.nothingIsGreen()

	// One broken property does not put the others to the test.
	page = checkedPage(t, must(scenario.With("design.early-seal=ignore")))
	page.counts(".properties .untested", 7)
}

func TestAboutIsLabelledAndGoesWithTheDesign(t *testing.T) {
	scenario := written(t, "a.yaml", small+"about: It is safe.")[0]
	page := checkedPage(t, scenario)
	page.shows(".authors-note", "About the scenario, in its author’s words: It is safe.")
	page.counts(".banner .about", 0)

	page = checkedPage(t, must(scenario.With("design.fence=none")))
	page.shows(".headline, .about", "violated")
	if about := page.savedTrace().Scenario.About; about != "" {
		t.Errorf("the trace of another design says %q", about)
	}
}

func TestBannerLinksToAllThatIsNoPlainPass(t *testing.T) {
	report := must(harness.Checker{}.CheckAll(t.Context(), written(t, "a.yaml", small, "b.yaml", small, "c.yaml", untested, "d.yaml", racy, "e.yaml", small)))
	report.Results[1].Provided = []string{"calls never overlap"}
	report.Results[4].Property("linearizable").Verdict = reports.Waived
	page := newTab(t, saved(t, report))
	page.shows(".urgent li", "violatedd | inconclusivec | holds, provided that calls never overlapb | holds with linearizable waivede")
	page.onFirstScreen(".urgent .link")
	page.shows(".results h2", "d | c | b | e | a")
	page.click(".urgent li:nth-child(2) .link")
	page.shows("[open] h2", "d | c")
	page.onFirstScreen(".results > :nth-child(2) h2")
}

func TestLatencyBarsAddUpToAll(t *testing.T) {
	for _, timer := range []string{"1s", "30s"} {
		result := must(harness.Simulator{Runs: 200, Seed: 1}.Simulate(t.Context(), protocol.Of(must(scenario("sound").With("timing.seal="+timer)))))
		newTab(t, saved(t, only(result))).await(`(() => {
			const lines = [...document.querySelectorAll(".plot .grid")], labels = [...document.querySelectorAll(".plot .grid + text")];
			const perUnit = parseFloat(labels[0].textContent) / (document.querySelector(".plot .axis").getBBox().y - lines[0].getBBox().y);
			const sum = [...document.querySelectorAll(".bar")].reduce((all, bar) => all + bar.getBBox().height * perUnit, 0);
			return Math.abs(sum - 100) < 4 || sum;
		})()`, "true")
	}
}

func TestNamesDifferWhereverTheyAreShown(t *testing.T) {
	long := strings.Repeat("a-very-long-name-", 3)
	all := written(t, "a/design.yaml", small, "b/design.yaml", racy, long+"1.yaml", small, long+"2.yaml", racy)
	page := newTab(t, saved(t, must(harness.Simulator{Runs: 100, Seed: 1}.Compare(t.Context(), all, nil))))
	names := "design (a/design.yaml) | design (b/design.yaml) | " + long + "1 | " + long + "2"
	for _, place := range []string{"td:first-child", ".exhibit:nth-child(2) .tick-key li", ".results h2"} {
		page.shows(place, names)
	}
	page.await(`new Set([...document.querySelectorAll(".exhibit:nth-child(2) .plot .marker")].map(m => m.getBoundingClientRect().left)).size`, "4")

	// No column is out of view without a sign, and no text of a plot is scaled down.
	page.resize(800, 800)
	page.shows(".table .sideways", "← Scroll sideways for more →")
	page.resize(390, 800)
	page.inView("td, .plot text, .results .lead")
	page.await(`[...document.querySelectorAll(".plot text")].every(text => text.getBoundingClientRect().height >= 11)`, "true")
}

func TestAnOrderThatBreaksAsExpectedSaysSo(t *testing.T) {
	const broken = "[sealed-auth-count-unchanged, linearizable]"
	page := checkedPage(t, written(t, "a.yaml", racy+"orders: [{name: race, order: 'yes, seal, append', expect: {violated: "+broken+"}}]")...)
	page.shows(".orders .expected span, .orders .expected button",
		"race: yes → accept, seal → 0, append; breaks sealed-auth-count-unchanged, linearizable | broken, as expected")
	page.counts(".orders .holds", 0)
}

func TestEveryBreakingStepIsMarkedAndEachHistoryHasItsOwnFile(t *testing.T) {
	page := newTab(t, saved(t, checked("no-fence")))
	page.shows(".history:nth-of-type(2) .breaking .number", "10raced | 11raced")
	page.await(`(() => {
		const names = [];
		HTMLAnchorElement.prototype.click = function () { names.push(this.download.replace(/-[0-9a-f]{8}\./, ".")) };
		document.querySelectorAll(".save").forEach(button => button.click());
		return names;
	})()`, "no-fence.sealed-auth-count-unchanged.trace.json,no-fence.at-most-one-compensation.trace.json")
}

func TestReportShowsAnyNumber(t *testing.T) {
	page := checkedPage(t, written(t, "a.yaml", "bounds: {attempts: any, generations: 1, retries: 0, answers: [yes]}\nfaults: {duplicates: 0, strays: 0, restarts: 0}")...)
	page.await(`document.querySelector(".banner .limits").textContent.includes("any number of attempts")`, "true")
}

func TestExplorerNamesWhatIsWaived(t *testing.T) {
	page := newTab(t, serve(t, withPythonGate(t, pythonGates+"/sound.py", "contract.waive=[linearizable]"), 0))
	page.take("deliver open(g1)")
	page.shows(".standing", "This order breaks nothing (waived: linearizable)")
}
