package reports

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A pagePlot has either series over the places in Ticks, or bars over a scale of time.
type pagePlot struct {
	X      string       `json:"x"`
	Y      string       `json:"y"`
	Unit   string       `json:"unit"`
	Ticks  []string     `json:"ticks,omitempty"`
	Joined bool         `json:"joined,omitempty"`
	Series []pageSeries `json:"series,omitempty"`
	Bars   []pageBar    `json:"bars,omitempty"`
	Marks  []pageMark   `json:"marks,omitempty"`
}

type pageSeries struct {
	Name   string      `json:"name"`
	Points []pagePoint `json:"points"`
}

type pagePoint struct {
	Tick  int     `json:"tick"`
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	Text  string  `json:"text"`
}

type pageBar struct {
	From  float64 `json:"from"`
	To    float64 `json:"to"`
	Value float64 `json:"value"`
	Text  string  `json:"text"`
}

type pageMark struct {
	At   float64 `json:"at"`
	Text string  `json:"text"`
}

func latencyHistogram(latency Latency) pageExhibit {
	plot := pagePlot{X: "time until the planner hears of the seal", Y: "share of generations", Unit: "%", Marks: []pageMark{
		{latency.MedianMS, "median " + latency.quantile(latency.MedianMS)}, {latency.P99MS, "p99 " + latency.quantile(latency.P99MS)},
	}}
	for _, bucket := range latency.Histogram {
		text := fmt.Sprintf("%s to %s: %s", latency.quantile(bucket.FromMS), latency.quantile(bucket.ToMS), Counted(bucket.Count, "generation", "generations"))
		height := 100 * float64(bucket.Count) / float64(latency.Sealed)
		plot.Bars = append(plot.Bars, pageBar{bucket.FromMS, bucket.ToMS, height, text})
	}
	note := fmt.Sprintf("The share of %s in each span of time; %s never sealed.", Counted(latency.Sealed, "sealed generation", "sealed generations"), grouped(latency.NeverSealed))
	return pageExhibit{Title: "Seal latency", Note: note, Plot: &plot}
}

func comparisonPlots(report Report) (exhibits []pageExhibit) {
	rate := plotRows(report, "violation rate", "%", func(s Simulation) (pagePoint, bool) {
		point := pagePoint{Value: 100 * s.Any.Rate, Low: 100 * s.Any.Interval.Low, High: 100 * s.Any.Interval.High}
		point.Text = percentOf(s.Any.Rate) + " (" + s.Any.bounds() + ")"
		return point, s.Timed > 0
	})
	latency := plotRows(report, "seal latency", "ms", func(s Simulation) (pagePoint, bool) {
		if s.measures() == nil {
			return pagePoint{}, false
		}
		l := s.Figures.SealLatency
		text := fmt.Sprintf("median %s, p99 %s, %d never sealed", l.quantile(l.MedianMS), l.quantile(l.P99MS), l.NeverSealed)
		return pagePoint{Value: l.MedianMS, Low: l.MedianMS, High: l.P99MS, Text: text}, l.Sealed > 0
	})
	return slices.DeleteFunc([]pageExhibit{
		{Title: "Violation rate by " + rate.X, Note: "The share of timed histories that break a property, with its 95% interval. A rate of 0 is no proof.", Plot: rate},
		{Title: "Seal latency by " + latency.X, Note: "The median, with a whisker up to the p99, among the generations that were sealed.", Plot: latency},
	}, func(e pageExhibit) bool { return len(e.Plot.Series) == 0 })
}

// plotRows draws one figure of each row of a comparison. Along x runs whatever takes the most
// values, of the varied keys if there are any. The rest tells the series apart.
func plotRows(report Report, y, unit string, measure func(Simulation) (pagePoint, bool)) *pagePlot {
	names := append([]string{"scenario"}, report.Comparison.Keys...)
	places := make([][]string, len(report.Results))
	values := make([][]string, len(names))
	for i, row := range report.Comparison.Rows {
		for k, value := range append([]string{row.Scenario}, row.Values...) {
			value = oneLine(value)
			places[i] = append(places[i], value)
			if !slices.Contains(values[k], value) {
				values[k] = append(values[k], value)
			}
		}
	}
	x := len(names) - 1
	for k := 1; k < len(names); k++ {
		if len(values[k]) > len(values[x]) {
			x = k
		}
	}
	isWord := func(value string) bool { return strings.IndexFunc(value, unicode.IsDigit) != 0 }
	plot := &pagePlot{X: oneLine(names[x]), Y: y, Unit: unit, Ticks: values[x], Joined: x > 0 && !slices.ContainsFunc(values[x], isWord)}
	for i, result := range report.Results {
		if result.Simulation == nil {
			continue
		}
		point, measured := measure(*result.Simulation)
		var others []string
		for k, value := range places[i] {
			if k != x && len(values[k]) > 1 {
				others = append(others, strings.TrimPrefix(oneLine(names[k])+"="+value, "scenario="))
			}
		}
		if measured {
			point.Tick = slices.Index(plot.Ticks, places[i][x])
			plot.add(strings.Join(others, ", "), point)
		}
	}
	return plot
}

func (p *pagePlot) add(series string, point pagePoint) {
	i := slices.IndexFunc(p.Series, func(s pageSeries) bool { return s.Name == series })
	if i < 0 {
		i = len(p.Series)
		p.Series = append(p.Series, pageSeries{Name: series})
	}
	p.Series[i].Points = append(p.Series[i].Points, point)
}
