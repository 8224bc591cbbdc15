package bubble

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/internal/needs"
)

func TestOnlyAFatalErrorGetsTheAdvice(t *testing.T) {
	const advice = "keep it in the gate"
	if how := os.Getenv("CRASH"); how != "" {
		ExplainCrashes(advice)
		var channel chan int
		if how == "channel" {
			inBubble(t, func(*Bubble) { channel = make(chan int) })
		}
		close(channel)
	}
	needs.Program(t, "sh")
	for how, want := range map[string]bool{"channel": true, "panic": false} {
		cmd := exec.Command(os.Args[0], "-test.run="+t.Name())
		cmd.Env = append(os.Environ(), "CRASH="+how)
		if out, err := cmd.CombinedOutput(); err == nil || strings.Contains(string(out), advice) != want {
			t.Errorf("a crash by a %s ended with %v:\n%s", how, err, out)
		}
	}
}
