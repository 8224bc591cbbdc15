package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/internal/transcript"
)

func TestTranscripts(t *testing.T) { transcript.Run(t, "testdata/transcripts/*.txt") }

// The transcript shows all that the files of the first release hold. This test keeps a rewritten
// transcript from hiding that one of them no longer opens.
func TestReleasedFilesOpen(t *testing.T) {
	cases := map[string]struct {
		command string
		code    int
		shows   string
	}{
		"scenario.yaml":    {"check", 0, "306,186,548 states"},
		"orders.yaml":      {"run", 0, "3 orders: 3 ok"},
		"check.trace.json": {"replay", 1, "[sealed-auth-count-unchanged]"},
		"timed.trace.json": {"replay", 1, "0.0"},
		"gate.trace.json":  {"replay", 1, "resume label(g1, yes)"},
		"shards":           {"merge", 1, "200 timed and 200 hunted histories"},
		"audit.jsonl":      {"audit", 1, "[sealed-auth-count-unchanged]"},
		"probe.jsonl":      {"probe summarize", 0, "steady"},
		"retry.json":       {"retry replay --policy careful", 0, "ship"},
	}
	files, err := os.ReadDir("testdata/format-1")
	if err != nil || len(files) != len(cases) {
		t.Fatalf("%d files for %d cases (%v)", len(files), len(cases), err)
	}
	for _, file := range files {
		t.Run(file.Name(), func(t *testing.T) {
			t.Parallel()
			want := cases[file.Name()]
			arguments := append(strings.Fields(want.command), filepath.Join("testdata/format-1", file.Name()))
			if file.Name() == "gate.trace.json" {
				needs.Program(t, "python3")
				arguments = append(arguments, "--gate", "python3 -B "+root+"/examples/gates/python/faulty.py", "--gate-timeout", "1m")
			}
			run := exec.CommandContext(t.Context(), "fencesim", arguments...)
			output, _ := run.CombinedOutput()
			if code := run.ProcessState.ExitCode(); code != want.code || !strings.Contains(string(output), want.shows) {
				t.Errorf("exit code %d, want %d and %q:\n%s", code, want.code, want.shows, output)
			}
		})
	}
}

func TestMergedPageOfReleasedShardsIsWhole(t *testing.T) {
	dir := t.TempDir()
	output, _ := exec.CommandContext(t.Context(), "fencesim", "merge", "testdata/format-1/shards", "--out", dir).CombinedOutput()
	page, err := os.ReadFile(filepath.Join(dir, "report.html"))
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, part := range []string{`"timeline":"`, `"in_flight":["open(g1)"]`, `"role":"durable"`, `"text":"A generation is authorized at most once."`} {
		if !strings.Contains(string(page), part) {
			t.Errorf("the page lacks %s", part)
		}
	}
}
