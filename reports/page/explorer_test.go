package page_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

// serve runs an explorer for as long as the test, and returns its address.
func serve(t testing.TB, trace *scenarios.Trace, timeout time.Duration) string {
	return serveTrace(t, ofFence(trace), timeout)
}

func serveTrace(t testing.TB, trace harness.Trace, timeout time.Duration) string {
	address, _ := serveUntilStopped(t, trace, timeout)
	return address
}

func serveUntilStopped(t testing.TB, trace harness.Trace, timeout time.Duration) (_ string, stop func()) {
	explorer := must(harness.NewExplorer(t.Context(), trace, harness.Checker{}, timeout))
	ctx, stop := context.WithCancel(context.Background())
	address, stopped := make(chan string), make(chan error)
	go func() { stopped <- explorer.Serve(ctx, 0, func(a string) { address <- a }) }()
	t.Cleanup(func() {
		stop()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	return <-address, stop
}

func bundled(name string) *scenarios.Trace { return must(scenarios.Open(name)) }

func (t tab) take(steps ...string) {
	t.Helper()
	for _, step := range steps {
		button := fmt.Sprintf(`.moves:not([aria-busy]) .take[value=%q]`, step)
		t.counts(button, 1)
		at := evaluate[int](t, `Number(document.querySelector(".position").textContent.split(" ")[1])`)
		t.click(button)
		t.await(`document.querySelector("[aria-current]")?.dataset.number`, fmt.Sprint(at+1))
	}
}

// offers waits for the possible steps, as "step: outlook" in alphabetical order.
func (t tab) offers(want ...string) {
	t.Helper()
	t.await(`[...document.querySelectorAll(".moves:not([aria-busy]) li")].map(li => li.firstChild.value + ": " + li.lastChild.dataset.outlook).sort().join("\n")`, strings.Join(want, "\n"))
}

func (t tab) choose(key, value string) {
	t.Helper()
	evaluate[bool](t, fmt.Sprintf(`(s => { s.focus(); s.value = %q; return s.dispatchEvent(new Event("change")) })(document.querySelector("select[name=%s]"))`, value, key))
}

func TestExplorerStepsGoesBackAndBranches(t *testing.T) {
	inBothBrowsers(t, serve(t, bundled("check-then-append"), 0), stepBackAndBranch)
}

func stepBackAndBranch(page tab) {
	page.offers("deliver open(g1): unsafe", "seal-timer(g1): safe")
	page.take("deliver open(g1)", "deliver opened(g1)", "deliver classify(g1)", "deliver infer(g1)")
	page.offers("decide(g1, no): safe", "decide(g1, unknown): safe", "decide(g1, yes): unsafe", "seal-timer(g1): unsafe")
	page.take("decide(g1, no)")
	page.shows(".prospect", "No violation can follow.")

	page.press(kb.ArrowLeft)
	page.shows(".position", "Step 4 of 5")
	page.take("decide(g1, yes)")
	page.shows(".branches button", "at step 5, decide(g1, no) (5 steps)")
	page.take("deliver answer(g1, yes)", "deliver label(g1, yes)", "seal-timer(g1)", "deliver seal(g1)")
	page.offers("append(g1, yes): breaks", "deliver sealed(g1, 0): unsafe")
	page.take("append(g1, yes)")
	page.shows(".standing", "This order breaks sealed-auth-count-unchanged, linearizable")
	page.shows(".prospect", "No other violation can follow.")
	page.counts(".timeline iframe", 1)

	page.click(".branches button")
	page.shows(".position, .standing", "This order breaks nothing | Step 5 of 5")
	evaluate[bool](page, "history.back(), true")
	page.shows(".position", "Step 10 of 10")

	// The keys step, though the menu has just been used.
	page.choose("fence", "at-append")
	page.shows(".standing", "This order breaks nothing")
	page.press(kb.ArrowLeft)
	page.shows(".position", "Step 9 of 10")
	page.await(`document.querySelector("select[name=fence]").value`, "at-append")
}

func TestExplorerPlaysTheShortestWayAndSavesIt(t *testing.T) {
	page := newTab(t, serve(t, bundled("check-then-append"), 0))
	page.click(".shortest")
	page.shows(".position, .breaking .number", "Step 10 of 10 | 10")
	replayed := replay(page.savedTrace())
	if broken := replayed.Named(reports.Violated); !slices.Equal(broken, []string{"sealed-auth-count-unchanged", "linearizable"}) {
		t.Errorf("the saved trace breaks %v", broken)
	}

	// From a detour, the way is longer by that step.
	page.press(kb.ArrowLeft)
	page.click(`.take[value="deliver sealed(g1, 0)"] + .answer button`)
	page.shows(".position, .breaking .number", "Step 11 of 11 | 11")
}

func TestExplorerShowsTheSameOrderUnderAnotherDesign(t *testing.T) {
	const steps = "deliver open(g1);deliver opened(g1);deliver classify(g1);deliver infer(g1);decide(g1, yes);deliver answer(g1, yes);" +
		"seal-timer(g1);deliver seal(g1);deliver label(g1, yes);append(g1, yes)"
	page := newTab(t, serve(t, bundled("no-fence"), 0)+"#steps="+strings.ReplaceAll(steps, " ", "+"))
	page.shows(".position, .told .returns b", "Step 10 of 10 | accept (the record is sealed, but no fence stops it)")

	page.choose("fence", "at-append")
	page.shows(".standing, .notice", "What is left of this order breaks nothing | Left out 1 step that cannot happen here under this design: append(g1, yes)")
	page.shows(".prospect", "No violation can follow.")
	page.press(kb.ArrowLeft)
	page.await("location.hash", "#fence=at-append&steps="+strings.ReplaceAll(steps, " ", "+")+"&at=8")

	page.do(chromedp.Reload())
	page.shows(".position", "Step 8 of 9")
	page.choose("fence", "none")
	page.shows(".position, .notice, .breaking .number", "Step 8 of 10 | 10")
}

func TestExplorerNeverCallsAnUnfinishedSearchSafe(t *testing.T) {
	trace := bundled("sound")
	trace.Scenario = must(trace.Scenario.With("bounds.attempts=3", "faults={strays: 0, restarts: 0}"))
	page := newTab(t, serve(t, trace, time.Nanosecond))
	page.shows(".prospect", "It is not known whether a violation can follow. No answer: the timeout of 1ns passed.Search again")
	page.counts(".answer[data-outlook=unknown]", 9)
}

func TestExplorerKeepsHostileTextAsText(t *testing.T) {
	trace := bundled("no-fence")
	trace.Scenario.Name, trace.Scenario.About = hostile, hostile
	address := serve(t, trace, 0)
	page := newTab(t, address+"#steps=<img+src=x+onerror=window.hacked=1>")
	page.shows("h1, .about", hostile+" | "+hostile)
	page.shows(".notice", "Left out 1 step that cannot happen here under this design: <img src=x onerror=window.hacked=1>")
	page.wasNotHacked()

	evaluate[string](page, `location.hash = "fence=<img+src=x>"`)
	page.await(`document.querySelector(".notice").textContent.includes('"<img src=x>"')`, "true")
	page.wasNotHacked()
}

func TestExplorerOpensALongTraceAtItsEnd(t *testing.T) {
	page := newTab(t, serve(t, longTrace(), 0))
	page.shows(".position", "Step 500 of 500")
	page.await(cursorInSight, "true")
	page.take("restart log")
	page.shows(".position", "Step 501 of 501")
}

// BenchmarkExplorerClick times a click on a new step until it is drawn and the steps after it are offered.
func BenchmarkExplorerClick(b *testing.B) {
	for name, start := range map[string]func(*testing.B) *scenarios.Trace{
		"default-scenario": func(*testing.B) *scenarios.Trace { return bundled("sound") },
		"500-steps":        func(*testing.B) *scenarios.Trace { return longTrace() },
		"5000-steps":       func(*testing.B) *scenarios.Trace { return traceOfLength(5000) },
		"python-gate":      func(b *testing.B) *scenarios.Trace { return withPythonGate(b, pythonGates+"/faulty.py") },
	} {
		b.Run(name, func(b *testing.B) {
			page := newTab(b, serve(b, start(b), 0))
			page.await(`document.querySelector(".take") !== null`, "true")
			const click = `new Promise(done => {
				new MutationObserver(() => done(document.body.offsetHeight > 0)).observe(document.querySelector(".moves"), { childList: true });
				document.querySelector(%q).click();
			})`
			for b.Loop() {
				evaluate[bool](page, fmt.Sprintf(click, "li:not(.taken) > .take"))
				b.StopTimer()
				evaluate[bool](page, fmt.Sprintf(click, ".back"))
				b.StartTimer()
			}
		})
	}
}
