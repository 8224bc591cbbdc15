// Package transcript compares the whole output of commands with golden files, for the tests of a main package.
//
// A transcript is lines of "$ command", each followed by all that the command prints and, unless that
// is 0, by its exit code. To add a case, write its command. To accept new output, run
//
//	go test ./cmd/fencesim ./examples/twophase ./examples/quorum -run Transcripts -update
//
// and read the difference.
package transcript

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencesim/fencesim/internal/needs"
)

var update = flag.Bool("update", false, "rewrite the golden files with what the code gives now")

// unsteady is all that differs between two runs of one command.
var unsteady = regexp.MustCompile(`("elapsed_ms": )\d+`)

// Run plays every transcript that the pattern matches. The commands of one share an empty folder,
// and $TESTDATA is the package's testdata. testscript.Main puts the program on the path.
func Run(t *testing.T, pattern string) {
	files, err := filepath.Glob(pattern)
	if err != nil || len(files) == 0 {
		t.Fatalf("no transcript matches %s (%v)", pattern, err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			Compare(t, file, play(t, string(want)))
		})
	}
}

// Compare fails the test unless a golden file holds this text. Under -update it rewrites the file instead.
func Compare(t *testing.T, file, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(file, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("%s differs (-want +got); if that is meant, run the test with -update:\n%s", file, diff)
	}
}

// play runs the commands of a transcript, and returns it as it is now.
func play(t *testing.T, transcript string) string {
	shell := needs.Program(t, "sh")
	dir := t.TempDir()
	testdata, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	var now strings.Builder
	for line := range strings.Lines(transcript) {
		command, isCommand := strings.CutPrefix(strings.TrimSpace(line), "$ ")
		if !isCommand || line[0] != '$' {
			continue
		}
		run := exec.CommandContext(t.Context(), shell, "-c", command)
		run.Dir = dir
		run.Env = append(os.Environ(), "TESTDATA="+testdata, "LC_ALL=C")
		output, err := run.CombinedOutput()
		if run.ProcessState == nil {
			t.Fatal(err)
		}
		steady := unsteady.ReplaceAllString(strings.ReplaceAll(string(output), testdata, "$TESTDATA"), "${1}1")
		fmt.Fprintf(&now, "$ %s\n%s", command, steady)
		if code := run.ProcessState.ExitCode(); code != 0 {
			fmt.Fprintf(&now, "[exit %d]\n", code)
		}
		now.WriteString("\n")
	}
	return now.String()
}
