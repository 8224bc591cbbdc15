package reports

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/distinct"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	// Jenkins's schema allows this count on a suite, but not on all of them together.
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
	Output  junitText   `xml:"system-out"`
}

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Failure *junitText `xml:"failure"`
	Error   *junitText `xml:"error"`
	Skipped *junitText `xml:"skipped"`
}

type junitText struct {
	Message string `xml:"message,attr,omitempty"`
	Text    string `xml:",cdata"`
}

// JUnit writes a suite for each result, with a case for each property and named order. What is
// inconclusive is an error and not a skip, so that the file is green only if the report's outcome is.
func JUnit(w io.Writer, report Report) error {
	all := junitSuites{junitCounts: junitCounts{Name: "fencesim"}}
	titles := titles(report.Results)
	for i, result := range report.Results {
		all.add(titles[i], junitCases(result), plain(func(w io.Writer) { Style{}.result(w, result) }))
	}
	for _, file := range report.Unchecked {
		all.add(file, []junitCase{newCase("verdict", NotChecked, "the folder that was named does not stand for this file", "")}, "")
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}

func (all *junitSuites) add(name string, cases []junitCase, output string) {
	suite := junitSuite{junitCounts: junitCounts{Name: Printable(name)}, Cases: cases, Output: junitText{Text: output}}
	names := make([]string, len(cases))
	for i, c := range cases {
		names[i] = c.Name
	}
	names = distinct.Numbered(names) // two orders may have the same events
	for i, c := range cases {
		cases[i].Name = names[i]
		cases[i].Class = suite.Name
		if c.Skipped != nil {
			suite.Skipped++
		}
		suite.count(c)
		all.count(c)
	}
	all.Suites = append(all.Suites, suite)
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	}
}

func newCase(name string, outcome Verdict, message, text string) junitCase {
	c := junitCase{Name: Printable(name)}
	detail := &junitText{Printable(message), text}
	switch outcome {
	case Holds:
	case Violated:
		c.Failure = detail
	case NotChecked:
		c.Skipped = detail
	default:
		c.Error = detail
	}
	return c
}

func junitCases(r Result) (cases []junitCase) {
	for _, property := range r.Properties {
		cases = append(cases, propertyCase(r, property))
	}
	for _, order := range r.Orders {
		name := "order: " + order.title()
		switch {
		case r.Engine == EngineRun:
		case order.Verdict == Violated:
			cases = append(cases, newCase(name, Violated, strings.Join(order.Unmet, "; "), plain(func(w io.Writer) { Style{}.unmetOrder(w, order) })))
		case order.Verdict == NotChecked:
			cases = append(cases, newCase(name, NotChecked, "expect does not apply to a changed scenario: "+order.outcome(), ""))
		default:
			cases = append(cases, newCase(name, order.Verdict, r.Reason, ""))
		}
	}
	// All else can pass and the result still not, as when the fence was never put to the test.
	if r.Outcome() != Holds && !slices.ContainsFunc(cases, func(c junitCase) bool { return c.Failure != nil || c.Error != nil }) {
		cases = append(cases, newCase("verdict", r.Outcome(), r.headline()+": "+r.Reason, ""))
	}
	return cases
}

func propertyCase(r Result, p Property) junitCase {
	switch expected := r.Expect != nil && slices.Contains(r.Expect.Violated, p.Name); {
	case expected && p.Verdict == Violated:
		return newCase(p.Name, Holds, "", "")
	case expected:
		return newCase(p.Name, Violated, "expected to break, but its verdict is "+string(p.Verdict), "")
	case p.Verdict == Violated:
		message, text := r.evidence(p.Name)
		return newCase(p.Name, Violated, message, text)
	case p.Untested:
		return newCase(p.Name, NotChecked, "never put to the test", "")
	case p.Verdict == NotChecked:
		return newCase(p.Name, NotChecked, "not checked", "")
	case p.Verdict == Waived:
		return newCase(p.Name, NotChecked, string(Waived), "")
	}
	return newCase(p.Name, p.Verdict, r.Reason, "")
}

// evidence is the promise that a property makes, and the histories or findings that break it.
func (r Result) evidence(property string) (message, text string) {
	message = string(Violated)
	for _, h := range r.histories() {
		if breach, breaks := h.Breach(property); breaks {
			message = "Broken: " + breach.Promise
			text += plain(func(w io.Writer) { Style{}.listing(w, h.Listing, h.order) })
		}
	}
	if r.Audit == nil {
		return message, text
	}
	return message, text + plain(func(w io.Writer) {
		for _, finding := range r.Audit.Findings {
			if i := slices.IndexFunc(finding.Breaches, func(b FindingBreach) bool { return b.Property == property }); i >= 0 {
				message = "Broken: " + finding.Breaches[i].Promise
				fmt.Fprintf(w, "%s: %s\n", Printable(findingTitle(finding)), Printable(finding.Breaches[i].Observed))
				for _, line := range finding.Lines {
					cells := lineCells(r.Audit, line)
					fmt.Fprintln(w, " ", Printable(strings.Join(cells[:], "  ")))
				}
			}
		}
	})
}

func plain(write func(io.Writer)) string {
	var text strings.Builder
	write(&text)
	return text.String()
}
