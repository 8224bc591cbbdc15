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
	if err != nil && os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed, and CI skips nothing", name)
	}
	if err != nil {
		t.Skipf("%s is not installed", name)
	}
	return path
}
