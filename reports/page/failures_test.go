package page_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/gate/command"
	"github.com/fencesim/fencesim/internal/needs"
)

// The tests of this file are about an explorer under which something fails.

// mortalGate is the sound gate. Each of its processes gets SIGKILL once the file called era changes,
// and in the first era a seal never ends.
const mortalGate = `import atexit, os, pathlib, signal, sound, fencegate
era = pathlib.Path(__file__).with_name("era")
born = era.read_text()
signal.signal(signal.SIGALRM, lambda *_: era.read_text() == born or os.kill(os.getpid(), signal.SIGKILL))
signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
atexit.register(signal.setitimer, signal.ITIMER_REAL, 0)
class Gate(sound.Gate):
    def seal(self, attempt, generation):
        if born == "first":
            era.with_name("stalled").touch()
            os.read(os.pipe()[0], 1)
        return super().seal(attempt, generation)
fencegate.serve(Gate)
`

func writeFile(t *testing.T, dir, name, text string) string {
	file := filepath.Join(dir, name)
	if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestExplorerSaysThatAGateDiedAndRecovers(t *testing.T) {
	needs.CI(t)
	dir := t.TempDir()
	begin := func(era string) {
		if err := os.Rename(writeFile(t, dir, "next", era), filepath.Join(dir, "era")); err != nil {
			t.Fatal(err)
		}
	}
	begin("first")
	page := newTab(t, serve(t, withPythonGate(t, writeFile(t, dir, "gate.py", mortalGate), "bounds.answers=yes"), 0))
	page.offers("deliver open(g1): searching", "seal-timer(g1): searching")
	for deadline := time.Now().Add(patience); must(filepath.Glob(filepath.Join(dir, "stalled"))) == nil && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	begin("second")
	page.offers("deliver open(g1): safe", "seal-timer(g1): safe")
	page.await(`document.querySelector(".setback").textContent.includes("the gate died")`, "true")

	begin("third") // while it is idle
	time.Sleep(100 * time.Millisecond)
	page.take("deliver open(g1)", "seal-timer(g1)", "deliver seal(g1)")
	page.shows(".standing, .notice, .prospect span", "This order breaks nothing | No violation can follow. Provided that open and seal are atomic (they never paused).")
}

func TestExplorerRunsTheStepsAfterAHang(t *testing.T) {
	needs.CI(t)
	script := writeFile(t, t.TempDir(), "gate.py", `import os, faulty, fencegate
class Gate(faulty.Gate):
    def seal(self, attempt, generation):
        if (attempt, generation) not in self.records:
            os.read(os.pipe()[0], 1)
        return super().seal(attempt, generation)
fencegate.serve(Gate)
`)
	trace := withPythonGate(t, script)
	gate := command.Supply(t.Context(), `python3 -B "`+script+`"`, patience/6)
	t.Cleanup(gate.Close)
	trace.Scenario = must(trace.Scenario.WithGate(gate))
	page := newTab(t, serve(t, trace, 0)+"#steps=seal-timer(g1);deliver+seal(g1)")
	page.shows(".standing", "This order breaks gate-answers")

	evaluate[string](page, `location.hash = "steps=deliver open(g1);deliver opened(g1);deliver classify(g1);deliver infer(g1);decide(g1, yes);`+
		`deliver answer(g1, yes);deliver label(g1, yes);seal-timer(g1);deliver seal(g1);resume label(g1, yes)"`)
	page.await(`document.querySelector(".standing").textContent.includes("breaks sealed-auth-count-unchanged")`, "true")
}

func TestExplorerNeverPassesAStepThatTheGateDeclined(t *testing.T) {
	script := writeFile(t, t.TempDir(), "gate.py", "import sound, fencegate\ndel sound.Gate.restart\nfencegate.serve(sound.Gate)\n")
	page := newTab(t, serve(t, withPythonGate(t, script, "faults.restarts.log=1"), 0))
	page.offers("deliver open(g1): unknown", "restart log: unknown", "seal-timer(g1): unknown")
	page.take("restart log")
	page.await(`document.querySelector(".standing").textContent.startsWith("This order is inconclusive: the gate declines a restart")`, "true")
	page.nothingIsGreen()
}

func TestExplorerSaysThatItHasStopped(t *testing.T) {
	slow := traceOf("sound", "seal-timer(a1.g1)", "bounds={attempts: 16, generations: 16}")
	address, stop := serveUntilStopped(t, ofFence(slow), 0)
	page := newTab(t, address)
	page.shows(".prospect", "Searching for a violation…")
	page.cutOff.Store(true)
	stop()
	const stopped = "The explorer has stopped. Start it again, and add what follows the # in this address to the new one."
	page.shows(".notice", stopped)
	page.counts("[data-outlook=searching]", 0)

	page.choose("fence", "none")
	page.await(`document.querySelector("select[name=fence]").value`, "at-append")
}

func TestAddressOfATraceHoldsItsDesign(t *testing.T) {
	late := strings.Replace(countedYes, "append(g1, yes);", "", 1) + "; append(g1, yes)"
	page := newTab(t, serve(t, traceOf("check-then-append", late), 0))
	page.await(`location.hash.includes("steps=")`, "true")
	elsewhere := serve(t, traceOf("label-then-seal", "", "design.seal=after-label"), 0)
	newTab(t, elsewhere+evaluate[string](page, "location.hash")).shows(".standing", "This order breaks sealed-auth-count-unchanged, linearizable")
}

func TestMistypedAddressOpensTheStart(t *testing.T) {
	page := newTab(t, serve(t, bundled("check-then-append"), 0)+"#fense=none&steps=deliver+open(g1)")
	page.offers("deliver open(g1): unsafe", "seal-timer(g1): safe")
	page.await(`document.querySelector(".notice").textContent.includes('"fense"')`, "true")
	page.shows(".standing, .position, .save", " | Step 0 of 0")
}
