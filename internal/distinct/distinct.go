// Package distinct makes names differ, so that a reader can tell apart the things that share one.
package distinct

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// ByFile adds to each name that several things share the part of its file's path that sets it apart.
// Two that are called "design", from x/a/design.yaml and x/b/design.yaml, become "design (a/design.yaml)"
// and "design (b/design.yaml)".
func ByFile(names, files []string) []string {
	sharing := map[string][]int{}
	for i, name := range names {
		sharing[shown(name)] = append(sharing[shown(name)], i)
	}
	names = slices.Clone(names)
	for _, places := range sharing {
		var paths []string
		for _, i := range places {
			paths = append(paths, filepath.ToSlash(filepath.Clean(files[i])))
		}
		slices.Sort(paths)
		first, last := paths[0], paths[len(paths)-1]
		if first == last {
			continue
		}
		folder := commonFolder(first, last)
		for _, i := range places {
			names[i] += " (" + strings.TrimPrefix(filepath.ToSlash(filepath.Clean(files[i])), folder) + ")"
		}
	}
	return Numbered(names)
}

// commonFolder is what two paths begin with, up to a slash.
func commonFolder(a, b string) string {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	return a[:strings.LastIndex(a[:same], "/")+1]
}

// Numbered adds a number to each name that has come before.
func Numbered(names []string) []string {
	numbered := slices.Clone(names)
	taken := map[string]bool{}
	repeats := map[string]int{}
	for i, name := range names {
		for taken[shown(numbered[i])] {
			repeats[name]++
			numbered[i] = fmt.Sprintf("%s (%d)", name, repeats[name]+1)
		}
		taken[shown(numbered[i])] = true
	}
	return numbered
}

// shown is a name as a page has it, where any white space looks like one blank.
func shown(name string) string { return strings.Join(strings.Fields(name), " ") }
