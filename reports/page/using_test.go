package page_test

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/scenarios"
)

// countedYes is a yes that is appended, and then the seal that counts it.
const countedYes = "deliver open(g1); deliver opened(g1); deliver classify(g1); deliver infer(g1); decide(g1, yes); deliver answer(g1, yes); " +
	"deliver label(g1, yes); append(g1, yes); seal-timer(g1); deliver seal(g1)"

func traceOf(name, steps string, assignments ...string) *scenarios.Trace {
	return &scenarios.Trace{Scenario: must(scenario(name).With(assignments...)), Steps: harness.TypedSteps(steps)}
}

func TestStateShowsTheRecordOfTheStepAndReachesAll(t *testing.T) {
	steps := "stray(a2.g3); stray(a2.g2); deliver open(a1.g1); deliver open(a2.g1); seal-timer(a1.g1); deliver seal(a1.g1); stray(a1.g3)"
	trace := traceOf("sound", steps, "bounds={attempts: 2, generations: 3}", "faults.strays=3")
	for _, address := range []string{saved(t, only(replay(trace))), serve(t, trace, 1)} {
		page := newTab(t, address)
		page.shows("[data-node=log] .subject .scope-name", "a1.g3") // though the step has left it as it was
		page.inView("[data-node=log] .subject")
		page.click("[data-node=log] .link")
		page.shows("[data-node=log] .scope-name", "a1.g1 | a1.g2 | a1.g3 | a2.g1 | a2.g2 | a2.g3")
	}
}

func TestExplorerDeliversAMessageAgain(t *testing.T) {
	page := newTab(t, serve(t, traceOf("label-then-seal", countedYes, "faults={duplicates: 1, restarts: 1}"), 0))
	page.take("deliver label(g1, yes) again")
	page.shows(".duplicate .number, .told .returns b", "7 | reject (stale drop, the record is sealed)")
	page.take("restart planner")
	page.shows(".restart .resent", "sends classify(g1) again | sends seal(g1) again")
	page.counts(".again", 0) // the budget is spent
}

func TestExplorerKeepsItsPlace(t *testing.T) {
	page := newTab(t, serve(t, bundled("check-then-append"), 0))
	page.take("deliver open(g1)", "deliver opened(g1)")
	page.press(kb.ArrowLeft)
	page.take("deliver opened(g1)")
	evaluate[bool](page, "history.back(), true")
	page.shows(".position", "Step 1 of 2")

	page.take("seal-timer(g1)")
	page.do(chromedp.Reload())
	page.shows(".position, .branches button", "Step 2 of 2 | at step 2, deliver opened(g1) (2 steps)")

	// The second half of a double click lands on whatever has taken the button's place.
	page.counts(".moves:not([aria-busy]) .take", 2)
	page.await(`(() => {
		let asked = 0;
		window.fetch = () => new Promise(() => asked++);
		return [2, 1].map(detail => (document.querySelector(".take").dispatchEvent(new MouseEvent("click", { detail })), asked));
	})()`, "0,1")
}

func TestCursorNeverStandsOnAHiddenStep(t *testing.T) {
	page := newTab(t, serve(t, traceOf("label-then-seal", countedYes), 0))
	page.shows(".position", "Step 10 of 10")
	page.click(".node[value=server]")
	page.shows("[aria-current] .number", "6")
	page.press(kb.ArrowRight + kb.Home + kb.End)
	page.shows("[aria-current] .number", "6")
	page.take("deliver label(g1, yes)")
	page.shows("[aria-current] .number", "7")
}

func TestCursorStaysInViewAmongTallRows(t *testing.T) {
	needs.CI(t)
	result := replay(longTrace())
	for i := range result.Listings[0].Steps {
		result.Listings[0].Steps[i].Did = strings.Repeat("UPDATE generations SET auths = auths + 1 WHERE attempt = $1 AND generation = $2; ", i%7)
	}
	page := newTab(t, saved(t, only(result)))
	page.inView("[aria-current]")
	for _, keys := range []string{kb.Home + "f", "b", kb.ArrowLeft} {
		page.press(keys)
		page.onFirstScreen("[aria-current], [aria-current] .detail")
	}
}

func TestNarrowWindowsHideNothing(t *testing.T) {
	report := newTab(t, saved(t, must(harness.Checker{}.CheckAll(t.Context(), written(t, "a-failing-design.yaml",
		racy+"expect: {violated: [seal-is-terminal, at-most-one-auth]}", "b.yaml", untested)))))
	report.resize(390, 800)
	report.await(`document.querySelector(".results h2").offsetHeight < 30`, "true")
	report.inView(".results .lead, .breaking .action, .breaking .effects, .breach")

	explorer := newTab(t, serve(t, traceOf("label-then-seal", countedYes), 0))
	for _, width := range []int64{390, 1024} {
		explorer.resize(width, 800)
		explorer.inView("[aria-current] :is(.label, .effects span), .node, .take")
	}
}

func TestLaterStepsAreReadable(t *testing.T) {
	page := newTab(t, saved(t, checked("check-then-append")))
	page.click(".controls .first")
	for _, scheme := range []string{"light", "dark"} {
		must(chromedp.Call(page.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}))
		page.await(`(() => { // the contrast ratio of WCAG 2
			const luminance = colour => colour.match(/[\d.]+/g).slice(0, 3).map(c => ((c / 255 + 0.055) / 1.055) ** 2.4).reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
			const paper = luminance(getComputedStyle(document.querySelector(".bands .shaded")).backgroundColor);
			return [...document.querySelectorAll(".ahead, .ahead *")].map(e => getComputedStyle(e))
				.map(({ color, opacity }) => Math.max(luminance(color) / paper, paper / luminance(color)) * opacity).every(ratio => ratio >= 4.5);
		})()`, "true")
	}
}

func TestReportShowsTimePassing(t *testing.T) {
	page := checkedPage(t, protocol.Of(scenario("tombstone-too-short")))
	page.await(`[...document.querySelectorAll(".step")].find(row => row.textContent.includes("expire(g1)")).querySelector(".number small").textContent !== "0s"`, "true")
}
