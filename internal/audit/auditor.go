package audit

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/reports"
)

// An Auditor judges recorded histories.
type Auditor struct {
	Options
	// Follow reads one live stream, and returns at the first violation that later lines cannot undo.
	Follow bool
}

// Audit judges the lines of these files as one history. The path "-" is standard input.
func (a Auditor) Audit(ctx context.Context, paths []string) (reports.Result, error) {
	if a.Follow && len(paths) != 1 {
		return reports.Result{}, errors.New("--follow reads one stream; pipe several into standard input, named -")
	}
	if err := input.StdinOnce(paths); err != nil {
		return reports.Result{}, err
	}
	var sources []Source
	for _, path := range paths {
		name, stream, err := input.Open(path)
		if err != nil {
			return reports.Result{}, err
		}
		defer stream.Close()
		reader := interruptible(ctx, stream)
		defer reader.Close()
		sources = append(sources, Source{Name: name, Reader: reader})
	}

	var summary *Summary
	var err error
	if a.Follow {
		summary, err = Follow(a.Options, sources[0])
	} else {
		summary, err = Read(a.Options, sources...)
	}
	if err != nil {
		return reports.Result{}, err
	}
	return summary.Result(), nil
}

// interruptible ends with the context even while the stream is silent.
func interruptible(ctx context.Context, stream io.Reader) io.ReadCloser {
	reader, writer := io.Pipe()
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(fmt.Errorf("%w: %w", ErrStopped, context.Cause(ctx))) })
	go func() {
		defer stop()
		_, err := io.Copy(writer, stream)
		writer.CloseWithError(err)
	}()
	return reader
}
