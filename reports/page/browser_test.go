// Package page_test drives the report and the explorer in a real Chromium.
package page_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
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
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WindowSize(1366, 900))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	chromium.ctx, _ = chromedp.NewContext(allocator)
	chromium.stop, chromium.err = stop, chromedp.Do(chromium.ctx)
}

// A tab fails its test on any error of the page, a blocked request among them.
type tab struct {
	testing.TB
	ctx context.Context
}

func newTab(t testing.TB, address string) tab {
	t.Helper()
	path := needs.Program(t, "chromium")
	if chromium.once.Do(func() { startChromium(path) }); chromium.err != nil {
		t.Fatal(chromium.err)
	}
	ctx, closeTab := chromedp.NewContext(chromium.ctx)
	var watching sync.WaitGroup
	t.Cleanup(func() { closeTab(); watching.Wait() })
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Type == "error") {
				t.Errorf("in the page: %s", message.Text)
			}
		}
	})
	page := tab{t, ctx}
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

func (t tab) click(selector string) { t.Helper(); t.do(chromedp.Click(chromedp.CSS(selector))) }
func (t tab) press(keys string)     { t.Helper(); t.do(chromedp.KeyEvent(keys)) }

func evaluate[T any](t tab, script string) T {
	t.Helper()
	value, err := chromedp.Run(t.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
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
func longTrace() *scenarios.Trace {
	scenario := must(scenarios.Default().With("design.fence=none", "bounds.retries=1000", "faults={duplicates: 1000, drops: 1000, restarts: 1000}"))
	steps := []string{"deliver open(g1)", "deliver opened(g1)"}
	for range 70 {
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
