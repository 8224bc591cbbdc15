package command

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

var (
	flagName   = regexp.MustCompile(`^(-[A-Za-z]{0,3}|--[a-z-]*)$`)
	namedValue = regexp.MustCompile(`^(--[a-z-]+|[A-Za-z_]\w*)=`)
	variables  = regexp.MustCompile(`^("?\$(\w+|\{\w+(:\?)?\})"?)+$`)
	number     = regexp.MustCompile(`^\d{0,3}$`)
	shortWord  = regexp.MustCompile(`^[A-Za-z]{1,4}$`)
	shellWords = []string{".", ":", "export", "pipefail", "source", "ulimit", "umask", "unset"}
)

// A Public is a command line as results may show it. Any word of a command may be a password, and
// no pattern finds them all. So a word is only kept where it is known to be something else: a file,
// a program, the name of a flag, a variable, or next to nothing, such as "4" or "run". Every other
// gives way to a variable that the shell insists on, so the line still runs once that is set:
//
//	TOKEN=abc123 python3 gate.py --db postgres://me:hunter2@db/jobs
//	TOKEN="${TOKEN:?}" python3 gate.py --db "${GATE_WORD_1:?}"
type Public struct {
	// Line is a single line with no comments.
	Line string
	// hidden has what was left out, and unnamed counts the variables that were made up for it, whose names start with role.
	hidden  []string
	role    string
	unnamed int
	// folders are where a relative path may start.
	folders []string
}

// MakePublic works out what may be shown of a command line. The role, GATE or SETUP, keeps the
// variables of two commands apart.
func MakePublic(role, line string) *Public {
	p := &Public{Line: `eval "${` + role + `_COMMAND:?}"`, role: role, folders: []string{"."}}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		p.hidden = strings.Fields(line)
		return p
	}
	asTyped := !strings.ContainsAny(line, "\r\n#")
	afterFlag := false
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			afterFlag = false
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				p.screen(node.Value, node.Name.Value, true)
				return false
			}
		case *syntax.Word:
			p.screen(node, "", afterFlag)
			afterFlag = flagName.MatchString(node.Lit())
			return false
		}
		return true
	})
	switch single := source(file, syntax.SingleLine(true)); {
	case asTyped && len(p.hidden) == 0: // This also keeps a line for cmd.exe as it is.
		p.Line = line
	case !strings.Contains(single, "\n"):
		p.Line = single
	}
	return p
}

// screen hides a word unless it is known to be no secret. A value, which is what follows a flag or
// an equals sign, is held to a stricter rule, since "postgres" is a program but also a password.
func (p *Public) screen(word *syntax.Word, variable string, isValue bool) {
	typed := source(word)
	text, err := expand.Literal(&expand.Config{Env: expand.ListEnviron(os.Environ()...)}, word)
	if err != nil {
		text = typed
	}
	var name string
	if variable == "" {
		name = namedValue.FindString(typed)
	}
	text = strings.TrimPrefix(text, name)
	if variables.MatchString(typed[len(name):]) || p.known(text, isValue || name != "") && !strings.Contains(typed, "${") {
		return
	}
	p.hidden = append(p.hidden, text)
	if address, err := url.Parse(text); err == nil {
		password, _ := address.User.Password()
		p.hidden = append(p.hidden, password)
	}
	if variable == "" {
		p.unnamed++
		variable = fmt.Sprintf("%s_WORD_%d", p.role, p.unnamed)
	}
	word.Parts = []syntax.WordPart{&syntax.Lit{ValuePos: word.Pos(), ValueEnd: word.End(), Value: name + `"${` + variable + `:?}"`}}
}

func (p *Public) known(text string, isValue bool) bool {
	if number.MatchString(text) || flagName.MatchString(text) || p.exists(text+".py") {
		return true
	}
	if isValue && !strings.ContainsAny(text, `./\`) {
		return false
	}
	_, err := exec.LookPath(text)
	missing := func(path string) bool { return path != "" && !p.exists(path) }
	return !slices.ContainsFunc(filepath.SplitList(text), missing) || err == nil || shortWord.MatchString(text) || slices.Contains(shellWords, text)
}

// exists says whether a path names something. A folder is remembered, as the command may change into it.
func (p *Public) exists(path string) bool {
	for _, folder := range p.folders {
		whole := path
		if !filepath.IsAbs(path) {
			whole = filepath.Join(folder, path)
		}
		if info, err := os.Stat(whole); err == nil {
			if info.IsDir() {
				p.folders = append(p.folders, whole)
			}
			return true
		}
	}
	return false
}

// Scrub takes the hidden words out of what a gate says, as when its error quotes a URL.
func (p *Public) Scrub(text string) string {
	const shortest = 5 // Anything shorter is likelier a part of another word.
	for _, word := range p.hidden {
		if len(word) >= shortest {
			text = strings.ReplaceAll(text, word, "[hidden]")
		}
	}
	return text
}

func source(node syntax.Node, options ...syntax.PrinterOption) string {
	var text strings.Builder
	_ = syntax.NewPrinter(options...).Print(&text, node) // A builder takes every write.
	return strings.TrimSpace(text.String())
}
