package page_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/audit"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

func scenario(name string) scenarios.Scenario { return must(scenarios.Bundled(name)) }

func TestReportExplainsACounterexample(t *testing.T) {
	page := newTab(t, saved(t, checked("check-then-append")))
	page.shows(".raced :is(.label, .action)", "seal(g1) | append(g1, yes)")
	for _, remark := range []string{"no fault is needed", "design.fence=at-append", "overtook"} {
		page.await(fmt.Sprintf(`document.querySelector(".history > .facts").textContent.includes(%q)`, remark), "true")
	}

	// A named order that came out as expected stays folded until it is asked for.
	page.counts(".viewer", 1)
	page.click(".orders .link")
	page.shows(".history:has(:focus) :is(h3, .named .label)", "Order: seal, yes | seal(g1) | label(g1, yes)")
}

func TestReportOfANamedOrder(t *testing.T) {
	page := newTab(t, saved(t, must(harness.Run(t.Context(), protocol.All([]scenarios.Scenario{scenario("sound")}), []string{"seal, yes"}))))
	page.shows(".history > .facts > *", "seal | → 0 | yes | → reject (stale drop, the record is sealed)")
	page.shows(".lead", "This one history breaks no property.")
	if replayed := replay(page.savedTrace()); replayed.Verdict != reports.Holds {
		t.Errorf("the saved order is %s", replayed.Verdict)
	}
}

func TestReportOfASimulation(t *testing.T) {
	simulator := harness.Simulator{Runs: 2000, Seed: 1}
	result := must(simulator.Simulate(t.Context(), protocol.Of(scenario("wait-for-label"))))
	page := newTab(t, saved(t, only(result)))
	histogram := result.Simulation.Figures.SealLatency.Histogram
	page.counts(".plot .bar", len(histogram))
	page.await(`(() => { // the median's mark halves the bars' area
		const median = document.querySelector(".plot .mark").getBBox().x, bars = [...document.querySelectorAll(".bar")].map(bar => bar.getBBox());
		const areaUpTo = x => bars.reduce((sum, bar) => sum + bar.height * Math.max(0, Math.min(bar.width, x - bar.x)), 0);
		return (areaUpTo(median) / areaUpTo(Infinity)).toFixed(1);
	})()`, "0.5")
	page.counts(".step .number small", len(result.Listings[0].Steps))

	page = newTab(t, saved(t, only(must(simulator.Simulate(t.Context(), protocol.Of(scenario("sound")))))))
	page.shows(".headline, .lead", "no violation in 2,000 histories | These histories were drawn at random, so this is no proof.")
	page.shows(".properties .status", strings.Repeat("not seen to break | ", 7)+"not seen to break")
}

func TestReportOfAComparison(t *testing.T) {
	base := scenario("no-fence")
	base.Name = hostile
	variations := []string{"design.fence=none,at-append", "timing.seal=250ms,1s,4s"}
	page := newTab(t, saved(t, must(harness.Simulator{Runs: 2000, Seed: 1}.Compare(t.Context(), protocol.All([]scenarios.Scenario{base}), variations))))
	page.shows("h1", "6 designs 3 hold, 3 violated")
	page.shows(".exhibit h3", "Side by side | Violation rate by timing.seal | Seal latency by timing.seal")
	page.shows("td .verdict", "violated | violated | violated | holds | holds | holds")
	page.shows("tr:first-child td:first-child", hostile)
	page.shows(".exhibit:nth-child(2) .legend li", "design.fence=none | design.fence=at-append")
	page.wasNotHacked()

	// A longer timer makes the violation rarer and the seal slower. The sound design lies on the axis.
	const trend = `[...document.querySelectorAll(".exhibit:nth-child(%d) .plot .series-%d .marker")].map(m => m.getBoundingClientRect().top)
		.map((y, i, all) => ["up", "level", "down"][1 + Math.sign(y - all[i - 1])]).slice(1)`
	page.await(fmt.Sprintf(trend, 2, 0), "down,down")
	page.await(fmt.Sprintf(trend, 2, 1), "level,level")
	page.await(fmt.Sprintf(trend, 3, 0), "up,up")
}

func TestReportOfAnAudit(t *testing.T) {
	var log strings.Builder
	for generation := 1; generation <= 5; generation++ {
		for second, call := range []string{`"op":"open"`, `"op":"seal","auths":0`, `"op":"label","label":"yes","result":"accept"`} {
			fmt.Fprintf(&log, `{%s,"attempt":%q,"generation":%d,"time":"2027-01-02T10:0%d:0%dZ"}`+"\n", call, hostile, generation, generation, second)
		}
	}
	summary := must(audit.Read(audit.Options{Show: 4}, audit.Source{Name: hostile, Reader: strings.NewReader(log.String())}))
	page := newTab(t, saved(t, only(summary.Result())))
	page.shows(".exhibit h3", "Log | Canaries | Label quality (no part of the verdict)")
	page.counts(".history", 4)
	page.counts(".history[open] iframe", 3)
	page.click(".properties .link")
	page.shows(".history:nth-of-type(1) h3", "Attempt "+hostile+", generation 1")
	page.shows(".history:nth-of-type(1) tr:has(.violated) td", "line 3 | 2027-01-02T10:01:02Z | label(yes) | accept | breaks here")
	page.await(`document.querySelector("main").textContent.includes("1 more bad generation is not shown")`, "true")
	page.wasNotHacked()
}
