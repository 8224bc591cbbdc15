package input

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const maxScenarioMiB = 1

// Sources finds the scenarios, of type T, behind the words of a command line: files, folders of
// .yaml and .yml files, and names of scenarios that ship in the program.
type Sources[T any] struct {
	Parse func(file string, data []byte) (T, error)
	// Bundled is nil for a program that ships none.
	Bundled func(name string) (T, error)
}

// Load reports every source that is wrong, not just the first.
func (s Sources[T]) Load(sources []string) ([]T, error) {
	var all []T
	var errs []error
	for _, source := range sources {
		found, err := s.load(source)
		all = append(all, found...)
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return all, nil
}

// Parses says whether a file would load.
func (s Sources[T]) Parses(file string) bool {
	_, err := s.load(file)
	return err == nil
}

func (s Sources[T]) load(source string) ([]T, error) {
	info, err := os.Stat(source)
	if errors.Is(err, fs.ErrNotExist) && s.Bundled != nil && !strings.ContainsAny(source, `./\`) {
		scenario, err := s.Bundled(source)
		if err != nil {
			return nil, fmt.Errorf("%s: no such file or folder, and an %w", source, err)
		}
		return []T{scenario}, nil
	}
	if err != nil {
		return nil, FileError(source, err)
	}
	if info.IsDir() {
		return s.loadFolder(source)
	}
	data, err := ReadFile(source, maxScenarioMiB)
	if err != nil {
		return nil, err
	}
	scenario, err := s.Parse(source, data)
	return []T{scenario}, err
}

func (s Sources[T]) loadFolder(folder string) ([]T, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, FileError(folder, err)
	}
	var files []string
	for _, entry := range entries {
		if isYAML(entry.Name()) && !entry.IsDir() && !isHidden(entry.Name()) {
			files = append(files, filepath.Join(folder, entry.Name()))
		}
	}
	if len(files) > 0 {
		return s.Load(files)
	}
	if below := Unread([]string{folder}, s.Parses); len(below) > 0 {
		return nil, fmt.Errorf("%s: the folder holds no .yaml or .yml file directly; name the files below it, such as %s", folder, below[0])
	}
	return nil, fmt.Errorf("%s: the folder holds no .yaml or .yml file", folder)
}

func isYAML(name string) bool {
	ending := strings.ToLower(filepath.Ext(name))
	return ending == ".yaml" || ending == ".yml"
}

// isHidden is true of what editors, git and macOS leave beside the real files.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

// maxWalked bounds the look below a folder, which may be a whole repository.
const maxWalked = 10_000

// Unread lists the scenario files below the folders among the sources that no source stands for:
// YAML in a subfolder, and JSON anywhere if it parses as a scenario.
func Unread(sources []string, parses func(file string) bool) (files []string) {
	named := map[string]bool{}
	for _, source := range sources {
		named[absolute(source)] = true
	}
	for _, source := range sources {
		walked := 0
		// A file is no folder to walk, and what cannot be read cannot be named.
		_ = fs.WalkDir(os.DirFS(source), ".", func(path string, entry fs.DirEntry, err error) error {
			file := filepath.Join(source, path)
			walked++
			switch {
			case walked > maxWalked:
				return fs.SkipAll
			case err != nil || path == ".":
			case isHidden(entry.Name()) && entry.IsDir():
				return fs.SkipDir
			case !entry.Type().IsRegular() && entry.Type() != fs.ModeSymlink:
			case isHidden(entry.Name()) || named[absolute(file)]:
			case isYAML(path) && !named[absolute(filepath.Dir(file))], strings.EqualFold(filepath.Ext(path), ".json") && parses(file):
				named[absolute(file)] = true
				files = append(files, file)
			}
			return nil
		})
	}
	return files
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path) // fails only with no working directory, where no relative path opens
	return whole
}
