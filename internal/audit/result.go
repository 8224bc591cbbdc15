package audit

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/spans"
	"github.com/fencesim/fencesim/internal/timeline"
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
)

// maxTimelines bounds the HTML report, as each timeline is a whole page of 30 kB.
const maxTimelines = 20

// A Summary is what a recorded history showed, before it is turned into verdicts.
type Summary struct {
	reports.Audit
	// Broken names the properties that broke, and Checked those that the log could have shown to break.
	Broken, Checked map[string]bool
	// Gaps say why the history cannot pass even if nothing broke.
	Gaps []verdict.Gap
	// Contract and TombstoneTTL are the terms that it was judged under.
	Contract     fence.Contract
	TombstoneTTL time.Duration

	// accepts says that some label was accepted.
	accepts  bool
	findings []finding
}

// Result gives the verdicts on the history and on each property.
func (s *Summary) Result() reports.Result {
	var whole verdict.Evidence
	whole.Miss(s.Gaps...)
	result := reports.Result{Scenario: strings.Join(s.Files, ", "), Engine: reports.EngineAudit, Audit: new(s.Audit), Acceptance: reports.AcceptanceOf(s.Generations.Unchanged, s.Generations.LateLabel)}
	result.Audit.Findings = s.drawnFindings()
	for _, property := range fence.Properties {
		judged := verdict.NotChecked
		if s.Contract.Waives(property.Name) {
			judged = verdict.Waived
		} else if s.Broken[property.Name] || s.Checked[property.Name] {
			judged = verdict.Evidence{Broken: s.Broken[property.Name], Gaps: whole.Gaps}.Verdict()
		}
		result.Properties = append(result.Properties, reports.Property{Name: property.Name, Claim: property.Claim, Verdict: judged})
	}

	whole.Broken = s.Generations.Bad > 0
	if !whole.Broken && len(whole.Gaps) == 0 && s.Generations.LateYes == 0 {
		whole.Miss(fence.NoLateYes)
	}
	if !s.Contract.IsZero() {
		result.Contract, _ = json.Marshal(s.Contract) // It is plain data.
		result.Terms = []reports.Term{{Label: "contract", Text: strings.Join(s.Contract.Terms(), ", ")}}
		if !whole.Broken && !s.accepts {
			whole.Miss(fence.NoYesAccepted)
		}
	}
	if s.TombstoneTTL > 0 {
		result.Terms = append(result.Terms, reports.Term{Label: "tombstones", Text: "expire after " + spans.Text(s.TombstoneTTL)})
	}
	result.Verdict = whole.Verdict()
	result.Reason = whole.Reason()
	if !whole.Broken && s.Generations.LateYes == 0 {
		result.MarkUntested()
	}
	return result
}

// drawnFindings gives a timeline to the first few findings whose calls fit no order.
func (s *Summary) drawnFindings() []reports.Finding {
	drawn := make([]reports.Finding, len(s.findings))
	for i, f := range s.findings {
		drawn[i] = f.Finding
		fitsNoOrder := slices.ContainsFunc(f.Breaches, func(b reports.FindingBreach) bool { return b.Property == fence.Linearizable })
		if fitsNoOrder && i < maxTimelines {
			drawn[i].Timeline = timeline.Page(f.model, f.operations)
		}
	}
	return drawn
}
