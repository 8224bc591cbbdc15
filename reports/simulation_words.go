package reports

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// sampled says that the verdict rests on random histories, which prove nothing.
func (r Result) sampled() bool { return r.Engine == EngineSimulate }

// simulationFacts are the labels and texts of what a simulation measured.
func (r Result) simulationFacts() (all remarks) {
	s := r.Simulation
	if s == nil {
		return nil
	}
	fact := func(label, format string, args ...any) {
		all.add(label, fmt.Sprintf(format, args...))
	}
	fact("drawn", "%s", s.drawn())
	if s.Unconfirmed > 0 {
		fact("porcupine", "gave up on %s with too many calls at once, which the monitor judged alone", Counted(s.Unconfirmed, "history", "histories"))
	}
	if s.Unfinished > 0 {
		fact("unfinished", "the limit on steps ended %s", Counted(s.Unfinished, "history", "histories"))
	}
	if len(s.Violations) != 1 {
		fact("frequency", "any violation: %s", s.frequency(s.Any))
	}
	for _, violation := range s.Violations {
		fact("frequency", "%s: %s", violation.Property, s.frequency(violation))
	}
	if s.Figures == nil {
		return all
	}
	if f := s.measures(); f != nil {
		fact("timed", "%s, %s; ratio %s", Counted(f.Attempts, "attempt", "attempts"), Counted(f.Generations, "generation", "generations"), r.ratio(f.Acceptance))
		fact("seal latency", "median %s, p99 %s, never sealed %s", f.SealLatency.quantile(f.SealLatency.MedianMS), f.SealLatency.quantile(f.SealLatency.P99MS), f.neverSealed())
		for _, cost := range f.costs(f.OutsideCalls > 0) {
			fact(cost.name, "%s%s (%s an attempt)", grouped(cost.count), cost.what, f.perAttempt(cost.count))
		}
	}
	var struck []string
	for _, name := range slices.Sorted(maps.Keys(s.Figures.Faults)) {
		struck = append(struck, name+" "+grouped(s.Figures.Faults[name]))
	}
	if struck != nil {
		fact("struck", "%s", strings.Join(struck, ", "))
	}
	return all
}

func (s Simulation) drawn() string {
	return fmt.Sprintf("%s timed and %s hunted histories, from seed %s", grouped(s.Timed), grouped(s.Hunted), s.Seed)
}

func (s Simulation) frequency(f Frequency) string {
	var parts []string
	if s.Timed > 0 {
		parts = append(parts, fmt.Sprintf("%s timed, %s (95%%: %s)", grouped(f.Timed), percentOf(f.Rate), f.bounds()))
	}
	if f.Attempts > 0 && s.measures() != nil {
		parts = append(parts, percentOf(float64(f.Attempts)/float64(s.Figures.Attempts))+" of the timed attempts")
	}
	if s.Hunted > 0 {
		parts = append(parts, grouped(f.Hunted)+" hunted")
	}
	if parts == nil {
		return "not measured"
	}
	return strings.Join(parts, "; ")
}

func (f Frequency) bounds() string {
	return percentOf(f.Interval.Low) + " to " + percentOf(f.Interval.High)
}

type cost struct {
	name, what string
	count      int64
}

// costs has the outside calls only if asked, since most designs make none.
func (f Measures) costs(outside bool) []cost {
	all := []cost{
		{"stale drops", "", f.StaleDrops}, {"yeses lost", " useful late ones", f.LateYesesLost},
		{"log writes", "", f.LogWrites}, {"model calls", "", f.ModelCalls},
	}
	if outside {
		all = append(all, cost{"outside calls", "", f.OutsideCalls})
	}
	return all
}

func (f Measures) perAttempt(count int64) string {
	return threeDigits(float64(count) / float64(f.Attempts))
}

func (f Measures) neverSealed() string {
	if never := f.SealLatency.NeverSealed; never > 0 {
		return fmt.Sprintf("%s (%s)", grouped(never), f.neverSealedShare())
	}
	return "0"
}

func (f Measures) neverSealedShare() string {
	return percentOf(float64(f.SealLatency.NeverSealed) / float64(max(f.Generations, 1)))
}

func (l Latency) quantile(ms float64) string {
	if l.Sealed == 0 {
		return "none"
	}
	return milliseconds(ms).String()
}

func milliseconds(ms float64) time.Duration { return time.Duration(math.Round(ms * 1e6)) }

// percentOf never rounds a share below 1 up to 100%.
func percentOf(share float64) string {
	if text := threeDigits(100 * share); text != "100" || share == 1 {
		return text + "%"
	}
	return ">99.9%"
}

func threeDigits(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// when is the virtual time of a step, if it has one.
func (s Step) when() string {
	if s.TimeMS == nil || s.Elapsed != "" {
		return s.Elapsed
	}
	return fmt.Sprintf("%.4fs", *s.TimeMS/1000)
}
