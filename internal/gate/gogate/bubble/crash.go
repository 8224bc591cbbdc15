package bubble

import (
	"os"
	"os/exec"
	"runtime/debug"
	"sync"
)

// ExplainCrashes has advice printed should Go end the process over a bubble's channel. Nothing in the
// process can do that, so a shell reads the report of the crash. Where there is none, Go's words are all.
func ExplainCrashes(advice string) {
	explaining.Do(func() {
		report, writer, err := os.Pipe()
		if err != nil {
			return
		}
		defer report.Close()
		defer writer.Close()
		// The report lacks the line with the fatal error, but that of any other crash begins with its cause.
		cmd := exec.Command("sh", "-c", `case $(cat) in "" | panic* | SIG*) ;; *) echo "$0" ;; esac`, advice)
		cmd.Stdin = report
		cmd.Stdout = os.Stderr
		if cmd.Start() == nil {
			_ = debug.SetCrashOutput(writer, debug.CrashOptions{}) // The shell ends either way.
		}
	})
}

var explaining sync.Once
