// Package needs lets a test depend on a program that is not part of Go.
package needs

import (
	"os"
	"os/exec"
	"testing"
)

// Program returns the path of a program. Without it the test is skipped, except in CI, where it fails.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		lacks(t, name+" is not installed")
	}
	return path
}

// CI skips a test that is too slow for every run, unless the variable CI is set, as .ci/run sets it.
func CI(t testing.TB) {
	t.Helper()
	if !inCI() {
		t.Skip("it is slow; set CI=true to run it")
	}
}

// lacks ends a test that cannot run.
func lacks(t testing.TB, reason string) {
	t.Helper()
	if inCI() {
		t.Fatalf("%s, and CI skips nothing", reason)
	}
	t.Skip(reason)
}

func inCI() bool { return os.Getenv("CI") != "" }
