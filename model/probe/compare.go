package probe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/stats"
)

// A Report is the summaries of some files with their readings and, for several, their comparison.
type Report struct {
	Format     int         `json:"format"`
	Files      []Summary   `json:"files"`
	Comparison *Comparison `json:"comparison,omitempty"`
}

// A Comparison has either the reasons for which it is withheld, or differences and readings.
type Comparison struct {
	Withheld    []string     `json:"withheld,omitempty"`
	Differences []Difference `json:"differences,omitempty"`
	Readings    []Reading    `json:"readings,omitempty"`
}

// A Difference is a file's shares of requests minus those of the first file.
type Difference struct {
	File        string `json:"file"`
	SuccessRate Gap    `json:"success_rate"`
	GiveUp      Gap    `json:"give_up"`
}

// A Gap is a difference of two shares, with its 95% confidence interval.
type Gap struct {
	Value float64 `json:"value"`
	stats.Interval
}

// NewReport reads the decision table out for each summary, and for all of them together.
func NewReport(summaries ...Summary) Report {
	report := Report{Format: 1, Files: slices.Clone(summaries)}
	modelsCompared := false
	if len(summaries) > 1 {
		report.Comparison = compare(summaries)
		modelsCompared = report.Comparison.Withheld == nil && severalModels(summaries...)
	}
	for i, s := range summaries {
		report.Files[i].Readings = s.read(modelsCompared)
	}
	return report
}

func compare(files []Summary) *Comparison {
	c := &Comparison{Withheld: obstacles(files)}
	if c.Withheld != nil {
		return c
	}
	first := files[0]
	for _, s := range files[1:] {
		c.Differences = append(c.Differences,
			Difference{s.File, gap(s.Succeeded, first.Succeeded, s.Requests), gap(s.GiveUp, first.GiveUp, s.Requests)})
	}
	c.Readings = readTogether(files)
	return c
}

// obstacles lists what would make a comparison unfair, or impossible to repeat.
func obstacles(files []Summary) (reasons []string) {
	add := func(applies bool, format string, args ...any) {
		if applies {
			reasons = append(reasons, fmt.Sprintf(format, args...))
		}
	}
	first := files[0]
	for _, s := range files {
		add(s.Requests != first.Requests, "the request counts differ: %s has %d and %s has %d", first.File, first.Requests, s.File, s.Requests)
		add(s.Unfinished > 0, "%s has no final row for %d of its %d requests", s.File, s.Unfinished, s.Requests)
		add(s.RowsWithoutModel > 0, "the model id is missing in %d of the %d rows of %s", s.RowsWithoutModel, s.Attempts, s.File)
		add(len(s.Models) > 1, "the model ids in %s are mixed: %s", s.File, strings.Join(s.Models, ", "))
	}
	return reasons
}

func readTogether(files []Summary) (readings []Reading) {
	byGiveUp := func(a, b Summary) int { return a.GiveUp - b.GiveUp }
	sorted := slices.SortedStableFunc(slices.Values(files), byGiveUp)
	best, worst := sorted[0], sorted[len(sorted)-1]
	observation := fmt.Sprintf("of %d requests, %d gave up in %s and %d in %s", best.Requests, best.GiveUp, best.File, worst.GiveUp, worst.File)
	add := func(rule, reading, action string) {
		readings = append(readings, Reading{rule, observation, reading, action})
	}

	allGiveUp := best.givesUpOften() && severalModels(files...)
	if allGiveUp {
		add("not-model-specific", "Every model gives up often, so the failure is not specific to one.",
			"Fix the code path before you touch the model.")
	}
	wide := 100*(worst.GiveUp-best.GiveUp) >= sharpGap*best.Requests
	sharp := wide && gap(worst.GiveUp, best.GiveUp, best.Requests).Low > 0
	switch {
	case sharp && !severalModels(best, worst):
		add("setup-sensitive", "The two files name the same model, so something else made the difference.",
			"Find what else changed between the runs.")
	case sharp && best.mostAttempts > worst.mostAttempts:
		add("setup-sensitive", fmt.Sprintf("One loop made up to %d attempts and the other only %d, which may be the cause.", best.mostAttempts, worst.mostAttempts),
			"Probe both models with the same number of attempts.")
	case sharp:
		add("model-sensitive", "The loop is sensitive to the model.",
			"Record the model's id with the claim, and do not generalize it to others.")
	case allGiveUp:
	case wide:
		add("too-few-requests", "The gap is wide, but chance could have made it.",
			"Run more requests before you prefer either.")
	default:
		add("no-sharp-difference", "These runs show no sharp difference.",
			"Decide from each file's own reading.")
	}
	return readings
}

func severalModels(files ...Summary) bool {
	return slices.ContainsFunc(files, func(s Summary) bool { return !strings.EqualFold(s.Models[0], files[0].Models[0]) })
}

func gap(hits, others, requests int) Gap {
	n := int64(requests)
	return Gap{round(float64(hits-others)/float64(n), 3), rounded(stats.Difference(int64(hits), n, int64(others), n))}
}
