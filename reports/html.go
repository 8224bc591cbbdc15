package reports

import (
	"embed"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"strings"
)

// The page draws itself from the JSON that it is given. page/types.d.ts describes that JSON.
//
//go:embed page/*.html page/*.css page/*.js
var pageFiles embed.FS

type page struct {
	Title     string        `json:"title"`
	Outcome   standing      `json:"outcome,omitempty"`
	Summary   string        `json:"summary,omitempty"`
	Omissions []string      `json:"omissions,omitempty"`
	Exhibits  []pageExhibit `json:"exhibits,omitempty"`
	Results   []pageResult  `json:"results,omitempty"`
	Explore   *pageExplore  `json:"explore,omitempty"`
}

// HTML writes a report as one page that needs no other file and no network.
func HTML(w io.Writer, report Report) error {
	p := page{Outcome: standing(report.Outcome())}
	p.Title, p.Summary = report.tally()
	results := report.Results
	if report.Comparison == nil { // whose rows have an order of their own
		results = byUrgency(results)
	}
	for i, title := range titles(results) {
		p.Results = append(p.Results, results[i].onPage(title))
	}
	if len(p.Results) == 1 {
		p.Title = p.Results[0].Name
		// Alone on a page, a broken design must not look sound just because that was expected.
		if report.Results[0].Verdict == Violated {
			p.Outcome = standing(Violated)
		}
	}
	p.addComparison(report)
	p.Omissions = report.omissions()
	// Some artifact viewers run no scripts.
	var plain strings.Builder
	if err := Text(&plain, report, Style{}); err != nil {
		return err
	}
	return p.write(w, "'none'", plain.String())
}

// write joins the page's files around its data. connect says where the page may send requests.
func (p page) write(w io.Writer, connect, withoutScripts string) error {
	data, err := json.Marshal(p) // escapes "<", so no text can end the element that holds it
	if err != nil {
		return err
	}
	style := joinPageFiles("base.css", "report.css", "viewer.css", "explore.css")
	script := joinPageFiles("dom.js", "diagram.js", "state.js", "timeline.js", "viewer.js", "keys.js", "plot.js", "banner.js", "report.js", "moves.js", "ask.js", "address.js", "branches.js", "explore.js", "main.js")
	_, err = fmt.Fprintf(w, joinPageFiles("page.html"), connect, html.EscapeString(p.Title), style, html.EscapeString(withoutScripts), data, script)
	return err
}

// joinPageFiles is the page's whole build. Modules that follow what they import need no import lines.
func joinPageFiles(names ...string) string {
	var joined strings.Builder
	for _, name := range names {
		content, _ := pageFiles.ReadFile("page/" + name)
		for line := range strings.Lines(string(content)) {
			if !strings.HasPrefix(line, "import ") {
				joined.WriteString(line)
			}
		}
	}
	return joined.String()
}
