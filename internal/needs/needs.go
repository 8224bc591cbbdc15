// Package needs lets a test depend on a program that is not part of Go.
package needs

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Program returns the path of a program. Without it the test is skipped, except in CI, where it fails.
// From then on, the name of an interpreter leads to it directly.
func Program(t testing.TB, name string) string {
	t.Helper()
	if putFirst := interpreters[name]; putFirst != nil {
		putFirst()
	}
	path, err := exec.LookPath(name)
	if err != nil {
		lacks(t, name+" is not installed")
	}
	return path
}

// interpreters has, for each, a function that puts its own folder first on PATH. The shim of a version
// manager takes longer to start than the interpreter, and the tests start hundreds.
var interpreters = map[string]func(){
	"python3": sync.OnceFunc(func() { putFirstOnPath("python3", "-c", "import sys; print(sys.executable)") }),
	"node":    sync.OnceFunc(func() { putFirstOnPath("node", "-p", "process.execPath") }),
}

// putFirstOnPath runs a command that prints where a program really is.
func putFirstOnPath(name string, arguments ...string) {
	command := exec.Command(name, arguments...)
	output, err := command.Output()
	path := strings.TrimSpace(string(output))
	found, _ := os.Stat(command.Path)
	actual, _ := os.Stat(path)
	if err == nil && actual != nil && !os.SameFile(found, actual) {
		_ = os.Setenv("PATH", filepath.Dir(path)+string(os.PathListSeparator)+os.Getenv("PATH"))
	}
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
