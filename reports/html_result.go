package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

type pageResult struct {
	Name    string   `json:"name"`
	About   string   `json:"about,omitempty"`
	Outcome standing `json:"outcome"`
	// Urgent says that a page of several results must name it at the top.
	Urgent   bool   `json:"urgent,omitempty"`
	Headline string `json:"headline"`
	Lead     string `json:"lead"`
	// Limits are the bounds and budgets within which nothing broke.
	Limits     pageFacts     `json:"limits,omitempty"`
	Figures    pageFacts     `json:"figures,omitempty"`
	Facts      pageFacts     `json:"facts,omitempty"`
	Properties []pageClaim   `json:"properties,omitempty"`
	Witnesses  []pageClaim   `json:"witnesses,omitempty"`
	Orders     []pageClaim   `json:"orders,omitempty"`
	Exhibits   []pageExhibit `json:"exhibits,omitempty"`
	Histories  []pageHistory `json:"histories,omitempty"`
}

type pageFacts []pageFact

type pageFact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Note  string `json:"note,omitempty"`
}

// add leaves out a fact that has no value.
func (f *pageFacts) add(name, value, note string) {
	if value != "" {
		*f = append(*f, pageFact{name, value, note})
	}
}

type pageClaim struct {
	Name    string   `json:"name,omitempty"`
	Text    string   `json:"text"`
	Verdict standing `json:"verdict"`
	Status  string   `json:"status"`
	// History is the place of the one that shows it, or -1.
	History int `json:"history"`
}

// A pageExhibit is a list of facts, a table or a plot.
type pageExhibit struct {
	Title  string       `json:"title"`
	Note   string       `json:"note,omitempty"`
	Facts  pageFacts    `json:"facts,omitempty"`
	Header []string     `json:"header,omitempty"`
	Rows   [][]pageCell `json:"rows,omitempty"`
	Plot   *pagePlot    `json:"plot,omitempty"`
}

type pageCell struct {
	Text    string  `json:"text"`
	Verdict Verdict `json:"verdict,omitempty"`
}

func pageCells(texts ...string) (cells []pageCell) {
	for _, text := range texts {
		cells = append(cells, pageCell{Text: Printable(text)})
	}
	return cells
}

// oneLine is a user's text as a heading shows it. Marks that would reorder the words around it are spelled out.
func oneLine(text string) string { return Printable(strings.Join(strings.Fields(text), " ")) }

func (r Result) onPage(title string) pageResult {
	p := pageResult{
		Name: oneLine(title), About: oneLine(r.About), Outcome: r.standing(), Urgent: r.urgency() != passed,
		Headline: Printable(r.headline()), Lead: r.lead(),
	}
	if r.Acceptance != nil {
		p.Figures = append(p.Figures, r.ratioFigure())
	}
	if r.sampled() {
		p.Figures.add("Histories drawn", grouped(r.Histories), "")
	} else {
		p.Figures.add("Histories covered", grouped(r.Histories), "")
	}
	p.Figures.add("States", grouped(r.States), "")
	p.Facts = factsOnPage(r.Terms)
	if p.Figures != nil && len(p.Facts) > 0 {
		p.Figures = slices.Insert(p.Figures, 0, p.Facts[0])
	}
	if r.Verdict != Violated && r.coverage() != "" && len(r.Terms) > 1 {
		p.Limits = factsOnPage(r.Terms[1:])
	}
	p.Facts.add("Kept", strings.Join(r.keptLines(), "\n"), "")
	p.Facts.add("Covered", r.coverage(), "")
	p.Facts.add("Assumes", strings.Join(r.Assumes, "\n"), "")
	p.Facts.add("Engine", string(r.Engine), "")

	for _, h := range r.histories() {
		p.Histories = append(p.Histories, h.onPage())
	}
	p.addSimulation(r)
	p.addAudit(r)
	for _, property := range r.Properties {
		p.Properties = append(p.Properties, r.propertyClaim(property, p.Histories))
	}
	for _, witness := range r.Witnesses {
		claim := pageClaim{witness.Name, witness.Order, standsReached, "reached", -1}
		if !witness.Reached {
			claim.Verdict = standing(NotChecked)
			claim.Status = "not reached"
		}
		p.Witnesses = append(p.Witnesses, claim)
	}
	for _, order := range r.Orders {
		p.addOrder(r, order)
	}
	return p
}

// lead is the result in one sentence.
func (r Result) lead() string {
	broken := r.Named(Violated)
	held := len(r.Named(Holds))
	var sentences []string
	switch {
	case len(broken) > 0:
		sentences = append(sentences, fmt.Sprintf("It breaks %d of %d properties: %s.", len(broken), len(r.Properties), strings.Join(broken, ", ")))
	case r.Verdict != Holds:
	case r.sampled():
		sentences = append(sentences, "These histories were drawn at random, so this is no proof.")
	case r.Audit != nil:
		sentences = append(sentences, Counted(held, "property holds", "properties hold")+" in the recorded history.")
	case r.coverage() != "":
		sentences = append(sentences, Counted(held, "property holds", "properties hold")+" in every history within the bounds.")
	case len(r.Listings) == 1:
		sentences = append(sentences, "This one history breaks no property.")
	}
	if len(r.Assumes) > 0 {
		sentences = append(sentences, "That rests on "+Counted(len(r.Assumes), "assumption", "assumptions")+" about the gate, listed below.")
	}
	if r.Reason != "" {
		sentences = append(sentences, capitalized(Printable(r.Reason))+".")
	}
	return strings.Join(sentences, " ")
}

// capitalized leaves a text alone that begins with the name of a file or a key, where the case counts.
func capitalized(text string) string {
	first, _, _ := strings.Cut(text, " ")
	if first == "" || strings.ContainsFunc(first, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

func (r Result) ratioFigure() pageFact {
	a := *r.Acceptance
	figure := pageFact{Name: "Acceptance ratio", Value: string(a.Ratio)}
	if r.emptyRatio(a) {
		figure.Value = string(standsUntested)
	} else if a.Denominator != "" && a.Denominator != "0" {
		figure.Note = fmt.Sprintf("%s of %s with a late label kept their count", grouped(a.Numerator), Counted(a.Denominator, "generation", "generations"))
	}
	return figure
}

func factsOnPage(terms []Term) pageFacts {
	facts := pageFacts{}
	for _, term := range terms {
		facts.add(capitalized(term.Label), Printable(term.Text), "")
	}
	return facts
}

func (r Result) propertyClaim(property Property, histories []pageHistory) pageClaim {
	claim := pageClaim{property.Name, cmp.Or(property.Claim, property.Name), property.standing(), strings.ReplaceAll(string(property.standing()), "-", " "), -1}
	claim.History = slices.IndexFunc(histories, func(h pageHistory) bool {
		return slices.ContainsFunc(h.Breaches, func(b Breach) bool { return b.Property == property.Name })
	})
	if property.Steps > 0 {
		claim.Status = "broken in " + Counted(property.Steps, "step", "steps")
	} else if claim.Verdict == standing(Holds) && r.sampled() {
		claim.Status = "not seen to break"
	}
	return claim
}

func (p *pageResult) addOrder(r Result, order Order) {
	claim := pageClaim{Text: oneLine(order.summary()), Verdict: order.standing(), History: -1}
	claim.Status = map[Verdict]string{Holds: "as expected", Violated: "not as expected", NotChecked: "played", Inconclusive: "cut short"}[order.Verdict]
	if order.standing() == standsExpected {
		claim.Status = "broken, as expected"
	}
	switch {
	case order.Listing != nil:
		claim.History = len(p.Histories)
		p.Histories = append(p.Histories, order.Listing.onPage())
		p.Histories[claim.History].Folded = order.Verdict != Violated
	case order.Impossible != "" && order.Verdict != Inconclusive:
		claim.Status = "not possible"
	case r.Engine == EngineRun && len(p.Histories) > 0:
		claim.History = 0
	}
	if r.Engine != EngineRun || claim.History < 0 {
		p.Orders = append(p.Orders, claim)
	}
	if claim.History < 0 {
		return
	}
	history := &p.Histories[claim.History]
	history.Title = "Order: " + oneLine(order.title())
	history.nameFile("order " + order.title())
	for _, event := range order.Events {
		if 0 < event.Step && event.Step <= len(history.Steps) {
			history.Steps[event.Step-1].Named = true
		}
		if event.Result != "" {
			history.Notes.add(oneLine(event.Event), "→ "+event.outcome(), "")
		} else {
			history.Notes.add(oneLine(event.Event), event.Why, "")
		}
	}
	history.Notes.add("Not as expected", strings.Join(order.Unmet, "\n"), "")
}
