package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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

func TestDocsLinkToFilesThatExist(t *testing.T) {
	for file, text := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)(?:#[^)]*)?\)`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(file), link[1])); err != nil {
				t.Errorf("%s: %v", file, err)
			}
		}
	}
}
