package retrycmd

import (
	_ "embed"
	"errors"
	"os"
	"os/exec"
	"runtime"
)

//go:embed adapter.py
var adapter string

// Python gives the Argv that tries a function in a Python file. The target is FILE or FILE:FUNCTION.
func Python(target string) ([]string, error) {
	names := []string{"python3", "python"}
	if runtime.GOOS == "windows" {
		names = []string{"python", "py"} // a virtual environment has no python3 there
	}
	if chosen := os.Getenv("PYTHON"); chosen != "" {
		return []string{chosen, "-c", adapter, target}, nil
	}
	for _, name := range names {
		if _, err := exec.LookPath(name); err == nil {
			return []string{name, "-c", adapter, target}, nil
		}
	}
	return nil, errors.New("no Python found on PATH; name one in the variable PYTHON")
}
