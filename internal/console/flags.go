package console

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/internal/outdir"
	"github.com/fencesim/fencesim/reports"
)

// A choice is a flag that takes one of a few words.
type choice struct {
	value *string
	words []string
}

// ChoiceFlag adds such a flag. The first word is the default.
func ChoiceFlag(cmd *cobra.Command, value *string, name, usage string, words ...string) {
	*value = words[0]
	cmd.Flags().Var(choice{value, words}, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.words, "|") }

func (c choice) Set(word string) error {
	i, err := input.Choose("value", word, c.words)
	*c.value = c.words[i]
	return err
}

// OutFlag adds --out. It refuses an empty name, which an unset variable gives, and a folder that
// cannot be written, before any work is done whose result would be lost.
func OutFlag(cmd *cobra.Command, dir *string, usage string) {
	cmd.Flags().Func("out", usage, func(name string) error {
		if name == "" {
			return errors.New("expected the name of a folder")
		}
		*dir = name
		return outdir.Writable(name)
	})
}

// IsTerminal says whether a person watches the file, on a terminal that can redraw a line.
func IsTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Style has colour if standard output is a terminal that wants it.
func Style() reports.Style {
	return reports.Style{Colour: IsTerminal(os.Stdout) && os.Getenv("NO_COLOR") == ""}
}
