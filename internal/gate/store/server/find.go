package server

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

// ErrNotInstalled is wrapped by the error for a server whose program was not found.
var ErrNotInstalled = errors.New("is not installed")

// offPath has the folders where package managers leave servers without putting them on the PATH.
var offPath = []string{
	"/usr/lib/postgresql/*/bin",                          // Debian and Ubuntu
	"/usr/pgsql-*/bin",                                   // Red Hat
	"/usr/libexec/postgresql*",                           // Alpine
	"/opt/homebrew/opt/postgresql*/bin",                  // Homebrew on Apple silicon
	"/usr/local/opt/postgresql*/bin",                     // Homebrew on Intel
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",     // Homebrew on Linux
	"/Applications/Postgres.app/Contents/Versions/*/bin", // Postgres.app
	"/opt/homebrew/bin",
}

// installed returns every program with one of the names, the best first: those on the PATH, those of
// the active conda environment, and then the others from the newest version down.
func installed(names ...string) (programs []string) {
	folders := filepath.SplitList(os.Getenv("PATH"))
	if conda := os.Getenv("CONDA_PREFIX"); conda != "" {
		folders = append(folders, filepath.Join(conda, "bin"))
	}
	for _, pattern := range offPath {
		matches, _ := filepath.Glob(pattern) // The patterns are well formed.
		slices.SortStableFunc(matches, func(a, b string) int { return slices.Compare(version(b), version(a)) })
		folders = append(folders, matches...)
	}
	for _, folder := range folders {
		for _, name := range names {
			if path := filepath.Join(folder, name); filepath.IsAbs(path) && runnable(path) {
				programs = append(programs, path)
			}
		}
	}
	return programs
}

var number = regexp.MustCompile(`\d+`)

// version returns the numbers in a path, such as 9 and 6 for /usr/lib/postgresql/9.6/bin.
func version(path string) (numbers []int) {
	for _, digits := range number.FindAllString(path, -1) {
		n, _ := strconv.Atoi(digits)
		numbers = append(numbers, n)
	}
	return numbers
}

func runnable(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}
