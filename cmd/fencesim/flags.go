package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/reports"
)

// A choice is a flag that takes one of a few words.
type choice struct {
	value *string
	words []string
}

// choiceFlag adds such a flag. The first word is the default.
func choiceFlag(cmd *cobra.Command, value *string, name, usage string, words ...string) {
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

// outFlag adds --out. It refuses an empty name, which an unset variable gives.
func outFlag(cmd *cobra.Command, dir *string, usage string) {
	cmd.Flags().Func("out", usage, func(name string) error {
		if *dir = name; name == "" {
			return errors.New("expected the name of a folder")
		}
		return nil
	})
}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func stdoutStyle() reports.Style {
	return reports.Style{Colour: isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == ""}
}
