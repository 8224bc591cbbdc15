package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/fencesim/fencesim/internal/needs"
)

func TestSimulateASuppliedGate(t *testing.T) {
	needs.Program(t, "python3")
	const sound, faulty = "python3 -B ../../examples/gates/python/sound.py", "python3 -B ../../examples/gates/python/faulty.py"
	out := t.TempDir()
	for _, test := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"simulate", "reject-stale", "--runs", "300", "--gate", sound}, 0, `no violation in 300 histories(?s:.*)not checked +at-most-one-compensation`},
		{[]string{"simulate", "reject-stale", "--runs", "600", "--gate", faulty, "--out", out}, 1, `> 10 +[\d.]+s +log +resume label\(g1, yes\)`},
		{[]string{"replay", filepath.Join(out, "reject-stale.linearizable.trace.json"), "--gate", faulty}, 1, `> 10 +[\d.]+s +log +resume`},
		{[]string{"compare", "reject-stale", "--runs", "20", "--gate", faulty, "--vary", "timing.seal=1s,1h"}, 1, `1h +violated +0% .* sealed-auth-count-unchanged, linearizable`},
		{[]string{"compare", "--gate", faulty, "--vary", "design.fence=none"}, 2, "only seal, advice and writers"},
	} {
		cmd := exec.Command("fencesim", test.args...)
		output, err := cmd.CombinedOutput()
		if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
			t.Fatal(err)
		}
		if code := cmd.ProcessState.ExitCode(); code != test.code || !regexp.MustCompile(test.want).Match(output) {
			t.Errorf("%q ended with %d, want %d and %s:\n%s", test.args, code, test.code, test.want, output)
		}
	}
}
