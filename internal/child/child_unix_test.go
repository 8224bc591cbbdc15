//go:build unix

package child

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const withGrandchild = "sleep 60 & echo ready; wait"

// watch returns a pipe for a command's output, a wait for its first line, and a wait until no
// process holds the pipe, which is how these tests know that a whole family has ended.
func watch(t *testing.T) (output *os.File, ready, ended func()) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	_ = r.SetReadDeadline(time.Now().Add(20 * time.Second))
	ready = func() {
		if _, err := bufio.NewReader(r).ReadString('\n'); err != nil {
			t.Fatal(err)
		}
	}
	return w, ready, func() {
		w.Close()
		if _, err := io.ReadAll(r); err != nil {
			t.Fatalf("a process is still running: %v", err)
		}
	}
}

func TestCancelEndsGrandchildren(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	output, ready, ended := watch(t)
	c := Shell(ctx, withGrandchild)
	c.Stdout = output
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	ready()
	cancel()
	if c.Wait() == nil {
		t.Error("a killed command reported success")
	}
	ended()
}

func TestExitEndsWhatWasLeftRunning(t *testing.T) {
	output, _, ended := watch(t)
	c := Shell(t.Context(), "sleep 60 &")
	c.Stdout = output
	if err := c.Run(); err != nil {
		t.Fatal(err)
	}
	ended()
}

func TestOurOwnDeathEndsTheFamily(t *testing.T) {
	if os.Getenv("CHILD_TEST_PARENT") != "" {
		c := Shell(t.Context(), withGrandchild)
		c.Stdout = os.Stdout
		t.Fatal(c.Run())
	}
	output, ready, ended := watch(t)
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env, parent.Stdout = append(os.Environ(), "CHILD_TEST_PARENT=1"), output
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	ready()
	_ = parent.Process.Kill()
	_ = parent.Wait()
	ended()
}

func TestMissingProgramIsNamed(t *testing.T) {
	for _, program := range []string{"no-such-program", "./no-such-program"} {
		err := Command(t.Context(), program).Run()
		if err == nil || !strings.HasPrefix(err.Error(), "cannot run "+program+": ") {
			t.Errorf("%s: got %v", program, err)
		}
	}
}
