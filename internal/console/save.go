package console

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/fencesim/fencesim/internal/outdir"
	"github.com/fencesim/fencesim/reports"
)

// Save writes a report to a folder: result.json, report.html, and a trace for each broken property.
func Save(dir string, report reports.Report) error {
	writeJSON := func(name string, value any) error {
		return outdir.Write(dir, name, func(w io.Writer) error { return reports.JSON(w, value) })
	}
	if report.Shard != nil { // merge writes the rest, and all the shards of a job can share one folder
		return writeJSON(fmt.Sprintf("shard-%d-of-%d.json", report.Shard.Index, report.Shard.Count), report)
	}
	taken := map[string]bool{}
	for _, result := range report.Results {
		stem := fileStem(result.Scenario, taken)
		for _, property := range result.Properties {
			if property.Trace == nil {
				continue
			}
			if err := writeJSON(stem+"."+fileStem(property.Name, map[string]bool{})+".trace.json", property.Trace); err != nil {
				return err
			}
		}
	}
	if err := writeJSON("result.json", report); err != nil {
		return err
	}
	return outdir.Write(dir, "report.html", func(w io.Writer) error { return reports.HTML(w, report) })
}

// fileStem makes a user's name safe on every file system, and different from those taken.
func fileStem(name string, taken map[string]bool) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	base := fmt.Sprintf("%.48s", strings.Join(words, "-"))
	if base == "" {
		base = "scenario"
	}
	stem := base
	for n := 2; taken[stem]; n++ {
		stem = fmt.Sprintf("%s-%d", base, n)
	}
	taken[stem] = true
	return stem
}
