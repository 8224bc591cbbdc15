//go:build unix

package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fencesim/fencesim/examples/gates"
	"github.com/fencesim/fencesim/internal/needs"
)

// TestStoreScripts checks gates that use no client library, and gives them the helpers. $SERVER is a running PostgreSQL.
func TestStoreScripts(t *testing.T) {
	needs.CI(t)
	needs.Program(t, "python3")
	needs.Program(t, "node")
	needs.Program(t, "psql")
	url := needs.Postgres(t)
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/store",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			env.Setenv("SERVER", url+"&password=hunter2")
			return errors.Join(
				os.CopyFS(env.WorkDir, os.DirFS("testdata/store/files")),
				os.WriteFile(filepath.Join(env.WorkDir, "fencegate.py"), []byte(gates.PythonHelper), 0o600),
				os.WriteFile(filepath.Join(env.WorkDir, "fencegate.mjs"), []byte(gates.NodeHelper), 0o600),
			)
		},
	})
}
