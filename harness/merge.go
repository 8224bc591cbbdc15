package harness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/reports"
)

const (
	// maxShardMiB is the limit on one shard's file, and maxShardValues on the values in it. JSON such as
	// [{},{},...] takes a hundred times its size once it is read, so a limit on the size is not enough.
	maxShardMiB    = 256
	maxShardValues = 8_000_000
)

// Merge joins the results of all the shards of one job into the result of that job. A source is a
// file, or a folder that shards were given as --out.
func Merge(ctx context.Context, protocol Protocol, sources []string) (reports.Report, error) {
	files, err := shardFiles(sources)
	if err != nil {
		return reports.Report{}, err
	}
	m := merger{protocol: protocol}
	for _, file := range files {
		if ctx.Err() != nil {
			return reports.Report{}, context.Cause(ctx)
		}
		data, err := input.ReadFile(file, maxShardMiB)
		if err != nil {
			return reports.Report{}, err
		}
		if err := m.add(file, data); err != nil {
			return reports.Report{}, err
		}
	}
	return m.report()
}

func shardFiles(sources []string) (files []string, err error) {
	for _, source := range sources {
		entries, err := os.ReadDir(source)
		if err != nil { // it is a file, or reading it will say what is wrong
			files = append(files, source)
			continue
		}
		before := len(files)
		for _, entry := range entries {
			if isShard, _ := filepath.Match("shard-*-of-*.json", entry.Name()); isShard {
				files = append(files, filepath.Join(source, entry.Name()))
			}
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s: the folder holds no shard-I-of-N.json file", source)
		}
	}
	return files, nil
}

// A merger adds shards up one at a time, so their number does not decide its memory.
type merger struct {
	protocol Protocol
	first    *reports.Shard
	files    map[int]string // by shard
	sum      *work
}

func (m *merger) add(file string, data []byte) error {
	shard, part, err := parseShard(file, data)
	if err != nil {
		return err
	}
	if err := part.restore(m.protocol); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	if !part.whole() {
		return errChanged(file)
	}
	if m.first == nil {
		m.first = shard
		m.files = map[int]string{shard.Index: file}
		m.sum = part
		return nil
	}
	other := m.files[m.first.Index]
	for _, key := range slices.Concat([]string{"command"}, slices.Sorted(maps.Keys(shard.Job)), slices.Sorted(maps.Keys(m.first.Job))) {
		if shard.Job[key] != m.first.Job[key] {
			return fmt.Errorf("%s: shard %d/%d is of another job: %s is %s here, but %s in %s",
				file, shard.Index, shard.Count, key, shard.Job[key], m.first.Job[key], other)
		}
	}
	switch {
	case shard.Count != m.first.Count:
		return fmt.Errorf("%s: shard %d/%d is of another job: %s is one of %d shards", file, shard.Index, shard.Count, other, m.first.Count)
	case m.files[shard.Index] != "":
		return fmt.Errorf("%s: shard %d/%d is repeated: it is also in %s", file, shard.Index, shard.Count, m.files[shard.Index])
	case !m.sum.add(part):
		return fmt.Errorf("%s: shard %d/%d does not have the same scenarios as %s", file, shard.Index, shard.Count, other)
	}
	m.files[shard.Index] = file
	return nil
}

func (m *merger) report() (reports.Report, error) {
	if m.first == nil {
		return reports.Report{}, errors.New("there are no shards to merge")
	}
	var missing []string
	for index := 1; index <= m.first.Count; index++ {
		if m.files[index] == "" {
			missing = append(missing, fmt.Sprintf("%d/%d", index, m.first.Count))
		}
	}
	const mostNamed = 50
	switch n := len(missing); {
	case n == 1:
		return reports.Report{}, fmt.Errorf("shard %s is missing", missing[0])
	case n > mostNamed:
		return reports.Report{}, fmt.Errorf("shards %s and %d more are missing", strings.Join(missing[:mostNamed], ", "), n-mostNamed)
	case n > 1:
		return reports.Report{}, fmt.Errorf("shards %s are missing", strings.Join(missing, ", "))
	}
	report := m.sum.report()
	for i := range report.Results {
		if _, err := m.protocol.Restore(&report.Results[i]); err != nil {
			return report, err
		}
		grade(&report.Results[i])
	}
	return report, nil
}

// add says whether the two were of one shape.
func (w *work) add(more *work) bool {
	if len(w.Checks) != len(more.Checks) || !slices.EqualFunc(w.Tallies, more.Tallies, (*tally).sameShape) {
		return false
	}
	for i, tally := range more.Tallies {
		w.Tallies[i].add(tally)
	}
	for i, check := range more.Checks {
		w.Checks[i] = cmp.Or(w.Checks[i], check)
	}
	return true
}

func parseShard(file string, data []byte) (*reports.Shard, *work, error) {
	data = input.UTF8(data)
	if mostValues(data) > maxShardValues {
		return nil, nil, fmt.Errorf("%s: the file has more than the limit of %d values", file, maxShardValues)
	}
	var result struct {
		Format int            `json:"format"`
		Shard  *reports.Shard `json:"shard"`
	}
	err := json.Unmarshal(data, &result)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))
		return nil, nil, fmt.Errorf("%s:%d: not a whole JSON result (%w); run that shard again, with --out or --format json", file, line, syntax)
	}
	shard := result.Shard
	part := &work{}
	switch {
	case result.Format > reports.Format:
		return nil, nil, fmt.Errorf("%s: the result has format %d, and this release reads format %d", file, result.Format, reports.Format)
	case shard == nil:
		return nil, nil, fmt.Errorf("%s: not the result of a run with --shard", file)
	case err != nil || result.Format != reports.Format || shard.Digest != digest(*shard) || !validShard(shard.Index, shard.Count) ||
		json.Unmarshal(shard.Work, part) != nil || slices.Contains(part.Tallies, nil):
		return nil, nil, errChanged(file)
	}
	return shard, part, nil
}

// mostValues is an upper bound on the values in JSON: each but the first follows one of these bytes.
func mostValues(data []byte) int {
	return 1 + bytes.Count(data, []byte(",")) + bytes.Count(data, []byte("[")) + bytes.Count(data, []byte("{"))
}

func errChanged(file string) error {
	return fmt.Errorf("%s: the result was changed after it was written; run that shard again", file)
}

// restore gives each stored tally its scenario, and what the shards of the first release lack.
func (w *work) restore(protocol Protocol) (err error) {
	for _, t := range w.Tallies {
		t.scenario, err = protocol.Restore(&t.Heading)
		if err != nil {
			return err
		}
		if t.Properties == nil && protocol.FirstProperties != nil {
			t.Properties = protocol.FirstProperties(t.Heading.Setup)
		}
		for _, f := range t.Failures {
			if f != nil && f.Trace != nil {
				f.Listing.Trace = f.Trace
			}
		}
	}
	return nil
}

// whole says that report can use the work.
func (w *work) whole() bool {
	if slices.ContainsFunc(w.Tallies, func(t *tally) bool { return !t.whole() }) || len(w.Tallies)+len(w.Checks) == 0 {
		return false
	}
	return w.Comparison == nil || len(w.Comparison.Rows) == len(w.Tallies) && len(w.Checks) == len(w.Tallies)
}
