// Package page_test drives the report and the explorer in a real Chromium, and their main path in Firefox too.
package page_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

// patience is how long a test waits for the page. It is no speed target.
const patience = 30 * time.Second

var chromium struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func TestMain(m *testing.M) {
	m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
}

func startChromium(path string) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// A process for each page, like a window for each, would double the time of these tests.
		chromedp.Flag("renderer-process-limit", "1"), chromedp.Flag("disable-site-isolation-trials", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WindowSize(1366, 900))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	chromium.ctx, _ = chromedp.NewContext(allocator, chromedp.WithNewWindow(false))
	chromium.stop, chromium.err = stop, chromedp.Do(chromium.ctx)
}

// A driver is what the tests of the main path need of a browser.
type driver interface {
	click(selector string)
	press(keys string)
	// run returns the value of an expression, once that is settled if it is a promise.
	run(script string) (json.RawMessage, error)
}

// A tab is a page under test. Only one of Chromium has a context, for all that a driver cannot do.
type tab struct {
	testing.TB
	driver
	ctx context.Context
	// cutOff is set once the test has stopped the page's server, so that requests may fail.
	cutOff *atomic.Bool
}

// inBothBrowsers runs a test in Chromium and, in CI, in Firefox.
func inBothBrowsers(t *testing.T, address string, test func(tab)) {
	t.Run("chromium", func(t *testing.T) { test(newTab(t, address)) })
	t.Run("firefox", func(t *testing.T) { test(newFirefoxTab(t, address)) })
}

// newTab opens a page in Chromium, which hides the earlier ones.
// Any error of the page fails the test, a blocked request among them.
func newTab(t testing.TB, address string) tab {
	t.Helper()
	path := needs.Program(t, "chromium")
	if chromium.once.Do(func() { startChromium(path) }); chromium.err != nil {
		t.Fatal(chromium.err)
	}
	ctx, closeTab := chromedp.NewContext(chromium.ctx)
	var watching sync.WaitGroup
	t.Cleanup(func() { closeTab(); watching.Wait() })
	page := tab{TB: t, ctx: ctx, cutOff: new(atomic.Bool)}
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Type == "error" && !page.cutOff.Load()) {
				t.Errorf("in the page: %s", message.Text)
			}
		}
	})
	page.driver = chromiumTab{page}
	page.do(chromedp.Navigate(address))
	return page
}

func (t tab) do(actions ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, actions...); err != nil {
		t.Fatal(err)
	}
}

type chromiumTab struct{ tab tab }

func (c chromiumTab) click(selector string) {
	c.tab.Helper()
	c.tab.do(chromedp.Click(chromedp.CSS(selector)))
}

func (c chromiumTab) press(keys string) {
	c.tab.Helper()
	c.tab.do(chromedp.KeyEvent(keys))
}

func (c chromiumTab) run(script string) (json.RawMessage, error) {
	value, err := chromedp.Run(c.tab.ctx, chromedp.Evaluate[any](script, chromedp.EvalAwaitPromise))
	return must(json.Marshal(value)), err
}

func evaluate[T any](t tab, script string) (value T) {
	t.Helper()
	encoded, err := t.run(script)
	if err == nil {
		err = json.Unmarshal(encoded, &value)
	}
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return value
}

// await waits until a script gives the wanted value.
func (t tab) await(script, want string) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		got := evaluate[string](t, "String("+script+")")
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s\n got %q\nwant %q", script, got, want)
		}
	}
}

// shows waits until the visible elements that match have these texts, with " | " between.
func (t tab) shows(selector, want string) {
	t.Helper()
	t.await(fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent).join(" | ")`, selector), want)
}

func (t tab) counts(selector string, want int) {
	t.Helper()
	t.await(fmt.Sprintf(`document.querySelectorAll(%q).length`, selector), fmt.Sprint(want))
}

// resize waits until the page has had a frame at the new size.
func (t tab) resize(width, height int64) {
	t.Helper()
	t.do(chromedp.EmulateViewport(width, height))
	evaluate[bool](t, "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))")
}

// inView waits until there are elements that match, and each is whole within the window's width and
// within every box that scrolls it.
func (t tab) inView(selector string) {
	t.Helper()
	t.await(fmt.Sprintf(`(all => all.length === 0 ? "none" : all.filter(e => {
		const r = e.getBoundingClientRect();
		for (let box = e.parentElement; box !== document.body; box = box.parentElement) {
			const b = box.getBoundingClientRect();
			const cuts = r.left < b.left - 1 || r.right > b.right + 1 || r.top < b.top - 1 || r.bottom > b.bottom + 1;
			if (cuts && getComputedStyle(box).overflow !== "visible") return true;
		}
		return !e.checkVisibility() || r.left < 0 || r.right > innerWidth;
	}).map(e => e.textContent))([...document.querySelectorAll(%q)])`, selector), "")
}

// onFirstScreen is inView for what must need no scrolling of the page either.
func (t tab) onFirstScreen(selector string) {
	t.Helper()
	t.inView(selector)
	t.await(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.getBoundingClientRect()).every(r => r.top >= 0 && r.bottom <= innerHeight)`, selector), "true")
}

// nothingIsGreen looks at what is drawn, so that no class can be green by another name.
func (t tab) nothingIsGreen() {
	t.Helper()
	t.await(`[...document.querySelectorAll("main *")].filter(e => {
		const [r, g, b] = getComputedStyle(e).color.match(/[\d.]+/g).map(Number);
		return e.checkVisibility() && g > r + 40 && g > b + 30;
	}).map(e => e.parentElement.textContent)`, "")
}

// savedTrace presses "Save trace", and reads the download as replay would.
func (t tab) savedTrace() *scenarios.Trace {
	t.Helper()
	dir := t.TempDir()
	must(chromedp.CallBrowser(t.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir}))
	t.click(".save")
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		for _, file := range must(filepath.Glob(filepath.Join(dir, "*.trace.json"))) {
			if trace, err := scenarios.LoadTrace(file); err == nil {
				return trace
			}
		}
	}
	t.Fatal("no trace was saved")
	return nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// hostile tries to leave each place in which the page holds text.
const hostile = `</script></title></pre></noscript><img src=x onerror="window.hacked=1"><!--<script> "'&amp; %s ${1}`

func (t tab) wasNotHacked() {
	t.Helper()
	t.await(`[window.hacked, document.images.length, document.scripts.length]`, ",0,2")
}

// longTrace has 500 steps and every kind of fault. Its last step breaks the seal.
func longTrace() *scenarios.Trace { return traceOfLength(500) }

// traceOfLength is like longTrace, with as many steps as asked for, rounded down to a round of faults.
func traceOfLength(length int) *scenarios.Trace {
	scenario := must(scenarios.Default().With("design.fence=none", "bounds.retries=1000", "faults={duplicates: 1000, drops: 1000, restarts: 1000}"))
	steps := []string{"deliver open(g1)", "deliver opened(g1)"}
	for range (length - 10) / 7 {
		steps = append(steps, "duplicate classify(g1)", "deliver infer(g1)", "restart server", "drop classify(g1)", "retry-timer(g1)", "restart lane", "restart log")
	}
	return &scenarios.Trace{Scenario: scenario, Steps: append(steps, "deliver classify(g1)", "deliver infer(g1)", "decide(g1, yes)",
		"deliver answer(g1, yes)", "seal-timer(g1)", "deliver seal(g1)", "deliver label(g1, yes)", "append(g1, yes)")}
}

func ofFence(trace *scenarios.Trace) harness.Trace {
	return harness.Trace{Scenario: protocol.Of(trace.Scenario), Steps: trace.Steps}
}

func replay(trace *scenarios.Trace) reports.Result {
	return must(harness.Replay(context.Background(), ofFence(trace)))
}
