package main

import (
	"os/exec"
	"strings"
	"testing"
)

const module = "github.com/fencesim/fencesim/"

// layers are the rows of the table in docs/architecture.md, from the top. A name stands for a
// folder and all below it that no longer name does. A package imports only from its own row and
// from those below, so the rows from harness down know of no model.
var layers = [][]string{
	{"cmd", "examples", "internal/needs", "internal/transcript"},
	{"harness/fencetest", "harness/retrytest", "harness/prober"},
	{"internal/fence/protocol", "internal/gate", "internal/audit", "internal/retry", "internal/probetext"},
	{"scenarios", "internal/fence"},
	{"model", "internal/retry/incident", "internal/retry/partner"},
	{"harness/cli", "harness/protocoltest", "internal/console"},
	{"harness"},
	{"reports"},
	{"sim"},
	{"internal"},
}

func layerOf(path string) (row int) {
	longest := 0
	for i, names := range layers {
		for _, name := range names {
			if strings.HasPrefix(path+"/", name+"/") && len(name) > longest {
				longest = len(name)
				row = i
			}
		}
	}
	return row
}

func TestImportsPointDown(t *testing.T) {
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	imports := 0
	for line := range strings.Lines(string(listed)) {
		words := strings.Fields(line)
		from := strings.TrimPrefix(words[0], module)
		for _, word := range words[1:] {
			to, ours := strings.CutPrefix(word, module)
			if !ours {
				continue
			}
			imports++
			if layerOf(to) < layerOf(from) {
				t.Errorf("%s imports %s, which is above it", from, to)
			}
		}
	}
	if imports == 0 {
		t.Error("go list named no import")
	}
}
