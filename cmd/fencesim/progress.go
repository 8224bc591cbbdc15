package main

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/fencesim/fencesim/reports"
)

// showProgress keeps the latest text on one line of a terminal's standard error, once the work has
// taken a moment. Elsewhere update is nil.
func showProgress() (update func(string), stop func()) {
	if !isTerminal(os.Stderr) {
		return nil, func() {}
	}
	var latest atomic.Value
	latest.Store("")
	done, cleared := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(cleared)
		began, tick := time.Now(), time.Tick(300*time.Millisecond)
		for shown := false; ; shown = true {
			select {
			case <-tick:
				width, _, _ := term.GetSize(int(os.Stderr.Fd()))
				line := fmt.Sprintf("%v %s", time.Since(began).Round(time.Second), reports.Printable(latest.Load().(string)))
				fmt.Fprintf(os.Stderr, "\r%.*s\x1b[K", max(width, 40)-1, line)
			case <-done:
				if shown {
					fmt.Fprint(os.Stderr, "\r\x1b[K")
				}
				return
			}
		}
	}()
	return func(text string) { latest.Store(text) }, func() { close(done); <-cleared }
}
