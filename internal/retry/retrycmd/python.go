package retrycmd

import (
	_ "embed"
	"errors"
	"os"
	"os/exec"
	"runtime"
)

var (
	//go:embed adapter.py
	adapter string
	//go:embed frozenclock.py
	frozenClock string
)

// launcher runs the two sources that follow it as arguments, so that no file has to be written.
const launcher = `import sys
sys.modules["frozenclock"] = type(sys)("frozenclock")
exec(sys.argv.pop(1), vars(sys.modules["frozenclock"]))
exec(sys.argv.pop(1))`

// Python gives the Argv that tries a function in a Python file. The target is FILE or FILE:FUNCTION.
func Python(target string) ([]string, error) {
	arguments := []string{"-c", launcher, frozenClock, adapter, target}
	if chosen := os.Getenv("PYTHON"); chosen != "" {
		return append([]string{chosen}, arguments...), nil
	}
	names := []string{"python3", "python"}
	if runtime.GOOS == "windows" {
		names = []string{"python", "py"} // a virtual environment has no python3 there
	}
	for _, name := range names {
		if _, err := exec.LookPath(name); err == nil {
			return append([]string{name}, arguments...), nil
		}
	}
	return nil, errors.New("no Python found on PATH; name one in the variable PYTHON")
}
