package console

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/fencesim/fencesim/reports"
)

// line is the terminal's last line, which whoever writes to the terminal must hold.
var line struct {
	sync.Mutex
	shown bool
}

// ShowProgress keeps the latest text on one line of a terminal's standard error, once the work has
// taken a moment. Elsewhere update is nil.
func ShowProgress() (update func(string), stop func()) {
	if !IsTerminal(os.Stderr) {
		return nil, func() {}
	}
	var latest atomic.Value
	latest.Store("")
	done := make(chan struct{})
	began := time.Now()
	var ticking sync.WaitGroup
	ticking.Go(func() {
		tick := time.Tick(300 * time.Millisecond)
		for {
			select {
			case <-tick:
				drawProgress(fmt.Sprint(time.Since(began).Round(time.Second), " ", latest.Load()))
			case <-done:
				return
			}
		}
	})
	return func(text string) { latest.Store(text) }, func() {
		close(done)
		ticking.Wait()
		withoutProgress(func() {})
	}
}

func drawProgress(text string) {
	line.Lock()
	defer line.Unlock()
	width, _, _ := term.GetSize(int(os.Stderr.Fd()))
	fmt.Fprintf(os.Stderr, "\r%.*s\x1b[K", max(width, 40)-1, reports.Printable(text))
	line.shown = true
}

// withoutProgress wipes the progress line, and keeps it away while write runs.
func withoutProgress(write func()) {
	line.Lock()
	defer line.Unlock()
	if line.shown {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		line.shown = false
	}
	write()
}
