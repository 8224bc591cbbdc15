package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/fencesim/fencesim/internal/audit"
	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
)

// An Auditor judges recorded histories.
type Auditor struct {
	audit.Options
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
	var sources []audit.Source
	for _, path := range paths {
		name, stream, err := input.Open(path)
		if err != nil {
			return reports.Result{}, err
		}
		defer stream.Close()
		reader := interruptible(ctx, stream)
		defer reader.Close()
		sources = append(sources, audit.Source{Name: name, Reader: reader})
	}

	var summary *audit.Summary
	var err error
	if a.Follow {
		summary, err = audit.Follow(a.Options, sources[0])
	} else {
		summary, err = audit.Read(a.Options, sources...)
	}
	if err != nil {
		return reports.Result{}, err
	}
	return auditResult(summary), nil
}

// interruptible ends with the context even while the stream is silent.
func interruptible(ctx context.Context, stream io.Reader) io.ReadCloser {
	reader, writer := io.Pipe()
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(fmt.Errorf("%w: %w", audit.ErrStopped, context.Cause(ctx))) })
	go func() {
		defer stop()
		_, err := io.Copy(writer, stream)
		writer.CloseWithError(err)
	}()
	return reader
}

func auditResult(summary *audit.Summary) reports.Result {
	result := reports.Result{Scenario: strings.Join(summary.Files, ", "), Engine: "audit", Audit: summary, Reason: summary.Doubt}
	unbroken := reports.Holds
	if summary.Doubt != "" {
		unbroken = reports.Inconclusive
	}
	for _, property := range fence.Properties {
		verdict := reports.NotChecked
		if summary.Broken[property.Name] {
			verdict = reports.Violated
		} else if summary.Checked[property.Name] {
			verdict = unbroken
		}
		result.Properties = append(result.Properties, reports.Property{Name: property.Name, Verdict: verdict})
	}

	counts := summary.Generations
	result.Acceptance = new(terms{counts.Unchanged, counts.LateLabel}.acceptance())
	switch result.Verdict = unbroken; {
	case counts.Bad > 0:
		result.Verdict = reports.Violated
	case summary.Lines.Calls == 0:
		result.Verdict, result.Reason = reports.Inconclusive, cmp.Or(summary.Doubt, "no line was understood as an open, a label, a seal or a read")
	case counts.LateYes == 0:
		result.Verdict, result.Reason = reports.Inconclusive, cmp.Or(summary.Doubt, noLateYes)
	}
	return result
}
