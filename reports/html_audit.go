package reports

import "slices"

// openFindings are drawn at once. The rest wait for a click.
const openFindings = 3

func (p *pageResult) addAudit(r Result) {
	if r.Audit == nil {
		return
	}
	for _, board := range r.auditBoards() {
		p.Exhibits = append(p.Exhibits, pageExhibit{Title: board.Title, Facts: factsOnPage(board.Facts)})
	}
	for i, finding := range r.Audit.Findings {
		history := findingOnPage(r.Audit, finding)
		history.Folded = i >= openFindings
		history.Timeline = finding.Timeline
		p.Histories = append(p.Histories, history)
	}
	p.Facts.add("Left out", unshownFindings(r.Audit), "")
}

func findingOnPage(summary *Audit, finding Finding) pageHistory {
	h := pageHistory{Title: capitalized(Printable(findingTitle(finding))), Lines: &pageExhibit{Header: []string{"where", "when", "call", "returns", ""}}}
	for _, breach := range finding.Breaches {
		h.Breaches = append(h.Breaches, Breach{Property: breach.Property})
		h.Notes.add("Broken", breach.Promise, breach.Property)
		h.Notes.add("Expected", Printable(breach.Expected), "")
		h.Notes.add("Observed", Printable(breach.Observed), "")
	}
	for _, line := range finding.Lines {
		texts := lineCells(summary, line)
		cells := pageCells(append(texts[:], "")...)
		if line.Blamed {
			cells[len(texts)] = pageCell{"breaks here", Violated}
		}
		if !summary.Timed {
			cells = slices.Delete(cells, 1, 2)
		}
		h.Lines.Rows = append(h.Lines.Rows, cells)
	}
	if !summary.Timed {
		h.Lines.Header = slices.Delete(h.Lines.Header, 1, 2)
	}
	return h
}
