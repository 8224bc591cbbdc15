package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fencesim/fencesim/internal/needs"
)

// TestGateScripts gives each script the example gates, in the folders python and node, and the files in testdata/gate/files.
func TestGateScripts(t *testing.T) {
	needs.Program(t, "python3")
	needs.Program(t, "node")
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/gate",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			for _, language := range []string{"python", "node"} {
				if err := os.CopyFS(filepath.Join(env.WorkDir, language), os.DirFS("../../examples/gates/"+language)); err != nil {
					return err
				}
			}
			return os.CopyFS(env.WorkDir, os.DirFS("testdata/gate/files"))
		},
	})
}
