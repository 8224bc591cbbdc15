package audit

import (
	"context"
	"errors"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/reports"
)

// An Auditor judges the histories in files and on standard input.
type Auditor struct {
	Options
	// Follow reads one live stream, and returns at the first violation that later lines cannot undo.
	Follow bool
	// Map is a jq program that turns each line into the audit's format, or is empty.
	Map string
}

// Audit judges the lines of these files, which may be compressed, as one history. The path "-" is standard input.
func (a Auditor) Audit(ctx context.Context, paths []string) (reports.Result, error) {
	summary, err := a.summarize(ctx, paths)
	if err != nil {
		return reports.Result{}, err
	}
	return summary.Result(), nil
}

func (a Auditor) summarize(ctx context.Context, paths []string) (summary *Summary, err error) {
	if a.Follow && len(paths) != 1 {
		return nil, errors.New("--follow reads one stream; pipe several into standard input, named -")
	}
	if err := input.StdinOnce(paths); err != nil {
		return nil, err
	}
	if a.Map != "" {
		a.mapping, err = compileMapping(ctx, a.Map)
		if err != nil {
			return nil, err
		}
	}
	var sources []Source
	for _, path := range paths {
		name, stream, err := input.Open(path)
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		text := textOf(ctx, stream)
		defer text.Close()
		sources = append(sources, Source{name, text})
	}
	if a.Follow {
		return Follow(a.Options, sources[0])
	}
	return Read(a.Options, sources...)
}
