package main

import (
	"cmp"
	"fmt"
	"go/build"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/examples/gates"
	"github.com/fencesim/fencesim/internal/outdir"
	"github.com/fencesim/fencesim/scenarios"
)

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a scenario or a gate to start from",
		Long: `Print a commented scenario to start from, or write it to a new file.

A FILE that ends in .py, .mjs or _test.go gets a gate in that language instead. For Python and Node, the
helper is written beside it. Nothing is ever overwritten.`,
		Example: "  fencesim init > my-design.yaml\n  fencesim init gate.py\n  fencesim init fence_test.go",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		if len(paths) == 0 {
			_, err := io.WriteString(os.Stdout, scenarios.Template)
			return err
		}
		files, err := startingFiles(paths[0])
		if err != nil {
			return err
		}
		return create(files)
	}
	return cmd
}

type newFile struct{ path, text string }

// startingFiles returns what init writes for a path, which its ending decides.
func startingFiles(path string) ([]newFile, error) {
	folder := filepath.Dir(path)
	withHelper := func(starter, name, helper string) ([]newFile, error) {
		helperPath := filepath.Join(folder, name)
		files := []newFile{{path, strings.Replace(starter, "FILE", filepath.Base(path), 1)}}
		present, err := os.ReadFile(helperPath)
		switch {
		case strings.EqualFold(filepath.Base(path), name):
			return nil, fmt.Errorf("%s: that is the name of the helper, so give the gate another", path)
		case err == nil && string(present) == helper:
			return files, nil
		}
		return append(files, newFile{helperPath, helper}), nil
	}
	switch ending := filepath.Ext(path); {
	case ending == ".py":
		return withHelper(gates.PythonStarter, "fencegate.py", gates.PythonHelper)
	case ending == ".mjs":
		return withHelper(gates.NodeStarter, "fencegate.mjs", gates.NodeHelper)
	case strings.HasSuffix(path, "_test.go"):
		_, body, _ := strings.Cut(gates.GoStarter, "package starter")
		neighbours, _ := build.ImportDir(folder, 0) // In a folder with no Go files, the name is empty.
		return []newFile{{path, "package " + cmp.Or(neighbours.Name, "fence") + body}}, nil
	case ending == ".go", ending == ".js", ending == ".cjs", ending == ".ts":
		return nil, fmt.Errorf("%s: the name of a gate ends in .py, .mjs or _test.go", path)
	}
	return []newFile{{path, scenarios.Template}}, nil
}

// create writes none of the files if one of them exists.
func create(files []newFile) error {
	for _, file := range files {
		if _, err := os.Lstat(file.path); err == nil {
			return fmt.Errorf("%s: the file exists, and init overwrites nothing", file.path)
		}
	}
	for _, file := range files {
		err := outdir.Write(filepath.Dir(file.path), filepath.Base(file.path), func(w io.Writer) error {
			_, err := io.WriteString(w, file.text)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
