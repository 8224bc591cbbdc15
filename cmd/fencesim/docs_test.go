package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/internal/needs"
)

const root = "../.."

func pages(t *testing.T) map[string]string {
	files, _ := filepath.Glob(root + "/docs/*.md")
	texts := map[string]string{}
	for _, file := range append(files, root+"/README.md", root+"/CHANGELOG.md") {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		texts[file] = string(text)
	}
	return texts
}

// A console block holds "$ command" lines and their output. A line of "..." stands for any lines.
func TestDocsShowRealOutput(t *testing.T) {
	t.Parallel()
	for file, text := range pages(t) {
		for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(text, -1) {
			t.Run(filepath.Base(file), func(t *testing.T) {
				t.Parallel()
				runBlock(t, block[1])
			})
		}
	}
}

// runBlock runs the commands in one shell, so that a later one sees what an earlier one left.
func runBlock(t *testing.T, block string) {
	var script, pattern strings.Builder
	continued := false
	for line := range strings.Lines(block) {
		command, isCommand := strings.CutPrefix(line, "$ ")
		switch {
		case isCommand || continued:
			script.WriteString(command)
			continued = strings.HasSuffix(line, "\\\n")
		case strings.TrimSpace(line) == "...":
			pattern.WriteString(`(?:.*\n)*`)
		default:
			pattern.WriteString(regexp.QuoteMeta(strings.TrimRight(line, " \n")) + ` *\n`)
		}
	}
	for _, program := range regexp.MustCompile(`\b(python3|node|jq|curl)\b`).FindAllString(script.String(), -1) {
		needs.Program(t, program)
	}
	shell := exec.CommandContext(t.Context(), needs.Program(t, "sh"), "-c", script.String())
	shell.Dir, shell.Env = root, append(os.Environ(), "TMPDIR="+t.TempDir())
	output, _ := shell.CombinedOutput()
	if !regexp.MustCompile(`\A` + pattern.String() + `\z`).Match(output) {
		t.Errorf("the page shows:\n%s\nbut the commands print:\n%s", block, output)
	}
}

func TestDocsLinkToFilesAndHeadingsThatExist(t *testing.T) {
	for file, text := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(text, -1) {
			target := file
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(file), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", file, err)
			} else if link[2] != "" && !slices.Contains(anchors(t, target), link[2]) {
				t.Errorf("%s: %s has no heading #%s", file, target, link[2])
			}
		}
	}
}

// anchors names a page's headings as GitHub does.
func anchors(t *testing.T, file string) (names []string) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(string(text), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}
