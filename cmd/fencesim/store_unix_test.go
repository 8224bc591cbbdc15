//go:build unix

package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fencesim/fencesim/internal/needs"
)

// TestStoreScripts checks a gate that uses no helper and no library, but psql. $SERVER is a running PostgreSQL.
func TestStoreScripts(t *testing.T) {
	needs.CI(t)
	needs.Program(t, "python3")
	needs.Program(t, "psql")
	url := needs.Postgres(t)
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/store",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			env.Setenv("SERVER", url+"&password=hunter2")
			return os.CopyFS(env.WorkDir, os.DirFS("testdata/store/files"))
		},
	})
}
