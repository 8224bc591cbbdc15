//go:build unix

package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestExploreServesOnLoopbackUntilInterrupted(t *testing.T) {
	explore := exec.CommandContext(t.Context(), "fencesim", "explore", "no-fence", "--set", "design.writes=buffered")
	stdout, _ := explore.StdoutPipe()
	if err := explore.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	port, ok := strings.CutPrefix(strings.TrimSuffix(line, "/\n"), "http://127.0.0.1:")
	if !ok {
		t.Fatalf("it printed %q", line)
	}
	response, err := http.Get(strings.TrimSpace(line))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if page, _ := io.ReadAll(response.Body); !strings.Contains(string(page), `{"key":"writes","value":"buffered"`) {
		t.Error("the page does not have the design that --set asked for")
	}

	second := exec.CommandContext(t.Context(), "fencesim", "explore", "no-fence", "--port", port)
	if output, _ := second.CombinedOutput(); second.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), "choose another with --port") {
		t.Errorf("on a port in use: %v, %s", second.ProcessState, output)
	}

	_ = explore.Process.Signal(os.Interrupt)
	if err := explore.Wait(); err != nil {
		t.Errorf("after an interrupt: %v", err)
	}
}
