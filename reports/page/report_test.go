package page_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/console"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

// saved writes a report as --out does, and returns its address.
func saved(t testing.TB, report reports.Report) string {
	dir, alone := t.TempDir(), filepath.Join(t.TempDir(), "report.html")
	if err := console.Save(dir, report); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(filepath.Join(dir, "report.html"), alone); err != nil {
		t.Fatal(err)
	}
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(alone)}).String()
}

func checked(names ...string) reports.Report {
	return must(harness.Checker{}.CheckAll(context.Background(), protocol.All(must(scenarios.Load(names, nil)))))
}

func only(result reports.Result) reports.Report {
	return reports.Report{Format: reports.Format, Results: []reports.Result{result}}
}

const cursorInSight = `(() => {
	const [row, box] = ["[aria-current]", ".diagram"].map(s => document.querySelector(s).getBoundingClientRect());
	return row.top >= document.querySelector(".head").getBoundingClientRect().bottom && row.bottom <= box.bottom;
})()`

func TestReportOfACounterexample(t *testing.T) {
	inBothBrowsers(t, saved(t, checked("check-then-append")), func(page tab) {
		readCounterexample(page)
		stepByKeyboard(page)
	})
}

func readCounterexample(page tab) {
	page.shows("h1, .lead", "check-then-append violated, as expected | It breaks 2 of 8 properties: sealed-auth-count-unchanged, linearizable.")
	page.shows(".figures > :nth-child(2) dd", "below 1150 of 162 generations with a late label kept their count")
	page.shows(".properties .violated .status", "broken in 10 steps | broken in 10 steps")
	page.counts(".properties .holds", 6)
	page.shows(".witnesses [title=late-yes] .status, .witnesses [title=log-restart-in-flight] .status", "reached | not reached")
	page.shows(".node", "plannerdurable | lanefailure domain | serverfailure domain | logfailure domain")
	page.shows(".breaking .action, .breach b", "append(g1, yes) | Breaks sealed-auth-count-unchanged.  | Breaks linearizable. ")

	// An arrow runs from its sender's lifeline to its receiver's.
	page.await(`(() => {
		const middle = s => { const r = document.querySelector(s).getBoundingClientRect(); return r.left + r.width / 2 };
		return [...document.querySelectorAll(".arrow")].map(arrow => {
			const { left, right } = arrow.getBoundingClientRect();
			const ends = [left, right].map(x => ["planner", "lane", "server", "log"].find(node => Math.abs(middle(".node[value=" + node + "]") - x) < 2));
			return (arrow.matches(".leftward") ? ends.reverse() : ends).join(">");
		}).slice(0, 4);
	})()`, "planner>log,log>planner,planner>lane,lane>server")
}

func stepByKeyboard(page tab) {
	page.click(".properties .link")
	page.shows(".position, .state .changed", "Step 10 of 10 | auths0 → 1 | pending1 → 0")
	page.press(kb.ArrowLeft)
	page.shows(".position, .state .changed", "Step 9 of 10 | statusopen → sealed | compensations0 → 1 | sealed(g1, 0)")
	page.press(kb.Home)
	page.shows(".position, .network", "Step 0 of 10 | open(g1)")
	page.press(kb.ArrowLeft + kb.ArrowRight + kb.ArrowDown)
	page.shows(".told p, .network", "log → planner · sent in step 1 | classify(g1)")
	page.press("b")
	page.shows(".position", "Step 10 of 10")

	page.click(".node[value=server]")
	page.shows(".label, .action", "infer(g1) | decide(g1, yes) | answer(g1, yes)")
}

func TestReportSavesItsTrace(t *testing.T) {
	page := newTab(t, saved(t, checked("check-then-append")))
	if trace := page.savedTrace(); trace.Scenario.Design.Fence != "at-gate" || len(trace.Steps) != 10 {
		t.Errorf("saved %+v", trace)
	}
}

func TestReportHasPorcupinesTimelineWhereLinearizabilityBreaks(t *testing.T) {
	page := newTab(t, saved(t, checked("check-then-append")))
	page.await(`document.querySelector("iframe").sandbox`, "allow-scripts")
	// The sandbox keeps the test out too, so it looks at a copy.
	evaluate[bool](page, `window.copy = document.querySelector("iframe").cloneNode(), copy.removeAttribute("sandbox"), document.body.prepend(copy), true`)
	page.await(`[...copy.contentDocument.querySelectorAll("#canvas .history-text")].map(e => e.textContent).join(" | ")`, "open → done | label(yes) → accept | seal → 0")
	page.await(`copy.contentDocument.querySelector(".linearization-invalid") !== null`, "true")

	page = newTab(t, saved(t, checked("compensate-again")))
	page.counts(".viewer", 1)
	page.counts("iframe", 0)
}

func TestReportOfSeveralOpensTheFirstFailure(t *testing.T) {
	report := checked("label-then-seal", "no-fence", "check-then-append")
	report.Results[1].Expect = nil
	report.Results[1].Graded = ""
	page := newTab(t, saved(t, report))
	page.shows("h1", "3 scenarios 2 ok, 1 failed, 0 inconclusive")
	page.shows("summary .verdict", "violated | holds | violated, as expected")
	page.shows("[open] h2", "no-fence")
	page.click(".results > :nth-child(2) summary")
	page.counts(".results > :nth-child(2) .properties .holds", 8)
}

func TestReportSaysWhyItIsInconclusive(t *testing.T) {
	scenario := must(bundled("label-then-seal").Scenario.With("bounds.answers=no"))
	page := newTab(t, saved(t, only(must(harness.Checker{}.Check(context.Background(), protocol.Of(scenario))))))
	page.shows(".banner.inconclusive :is(.headline, .lead)", "inconclusive | No sealed generation ever got a late yes, so the fence was never put to the test.")
}

func TestReportKeepsHostileTextAsText(t *testing.T) {
	report := checked("no-fence")
	result := &report.Results[0]
	result.Scenario, result.About, result.Reason = hostile, hostile+"\u202e", hostile
	listing := &result.Listings[0]
	listing.Command, listing.Breaches[0].Observed, listing.Calls[0].Returns = hostile, hostile, hostile
	step := &listing.Steps[len(listing.Steps)-1]
	step.Input, step.Returns, step.Sends, step.Changes[0].Field, step.Changes[0].After = hostile, hostile, []string{hostile}, hostile, hostile
	address := saved(t, report)
	page := newTab(t, address)
	page.await("document.title", hostile+" · fencesim")
	page.shows(".name, .about", hostile+" | "+hostile+`\u202e`)
	page.shows(".history:first-of-type .breaking .action", hostile)
	page.wasNotHacked()

	// Without scripts the page is the text report, and no less safe.
	must(chromedp.Call(page.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))
	page.do(chromedp.Reload())
	if text := evaluate[string](page, "document.body.innerText"); !strings.HasPrefix(text, hostile+": violated") {
		t.Errorf("without scripts it shows %.200q", text)
	}
	page.wasNotHacked()
}

func TestReportOfALongTrace(t *testing.T) {
	page := newTab(t, saved(t, only(replay(longTrace()))))
	page.counts(".step", 500)
	page.counts(".duplicate .tag.fault", 70)
	page.counts(".drop :is(.tag.fault, .icon-cross)", 140)
	page.counts(".step.restart .icon-restart", 210)
	page.click(".properties .link")
	page.await(cursorInSight, "true")
	page.press(kb.Home + "ff")
	page.shows(".position, .told h4", "Step 5 of 500 | After step 5: restart server")
	page.await(cursorInSight, "true")
	page.press(strings.Repeat(kb.ArrowRight, 40))
	page.shows(".position", "Step 45 of 500")
	page.await(cursorInSight, "true")
}

func TestReportIsLightOrDarkAndFitsNarrowWindows(t *testing.T) {
	page := newTab(t, saved(t, checked("fence-in-memory")))
	for scheme, paper := range map[string]string{"light": "rgb(245, 246, 248)", "dark": "rgb(15, 18, 23)"} {
		must(chromedp.Call(page.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}))
		page.await("getComputedStyle(document.body).backgroundColor", paper)
	}
	for _, width := range []int64{400, 900, 1280} {
		page.do(chromedp.EmulateViewport(width, 800))
		page.await("document.documentElement.scrollWidth <= innerWidth", "true")
	}
}

var benchmarkLengths = []int{500, 5000}

// BenchmarkReportLoad times a report of a long trace from its address until it is laid out.
func BenchmarkReportLoad(b *testing.B) {
	for _, length := range benchmarkLengths {
		b.Run(fmt.Sprint(length, "-steps"), func(b *testing.B) {
			address := saved(b, only(replay(traceOfLength(length))))
			page := newTab(b, address)
			for b.Loop() {
				page.do(chromedp.Navigate(address))
				evaluate[int](page, `document.body.offsetHeight`)
			}
		})
	}
}

// BenchmarkReportStep times one key press in a long trace, with the layout that it causes.
func BenchmarkReportStep(b *testing.B) {
	for _, length := range benchmarkLengths {
		b.Run(fmt.Sprint(length, "-steps"), func(b *testing.B) {
			page := newTab(b, saved(b, only(replay(traceOfLength(length)))))
			page.click(".properties .link")
			for b.Loop() {
				evaluate[int](page, `dispatchEvent(new KeyboardEvent("keydown", { key: "f" })), document.body.offsetHeight`)
			}
		})
	}
}
