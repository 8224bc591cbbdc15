package reports

import (
	"fmt"
	"strconv"
	"strings"
)

// The phrases of an audit, shared by every rendering. They are plain text, to be escaped by the caller.

// An auditBoard is a titled group of facts.
type auditBoard struct {
	Title string
	Facts remarks
}

// auditBoards is all that an audit shows besides its verdicts, its ratio and its findings.
func (r Result) auditBoards() []auditBoard {
	a := r.Audit
	if a == nil {
		return nil
	}
	boards := []auditBoard{{"Log", logFacts(a)}}
	if a.Lines.Calls == 0 {
		return boards
	}
	boards = append(boards, auditBoard{"Canaries", remarks{
		{"delayed label", canaryPhrase(a.Canaries.DelayedLabel, "the log has no seal")},
		{"duplicated label", canaryPhrase(a.Canaries.DuplicatedLabel, "no label has an id")},
		{"restarted side lane", canaryPhrase(a.Canaries.RestartedLane, "the log has no restart line")},
	}})
	if a.Quality.Labels == 0 {
		return boards
	}
	return append(boards, auditBoard{"Label quality (no part of the verdict)", remarks{
		{"answers", answersPhrase(a.Quality)}, {"after the seal", latenessPhrase(a.Quality)}, {"truth", truthPhrase(a.Quality.Truth)},
	}})
}

func logFacts(a *Audit) remarks {
	lines, generations := a.Lines, a.Generations
	facts := remarks{
		{"calls", countWithParts(lines.Calls, countPart{lines.Unknown, "with unknown outcome"}, countPart{lines.TooLate, "too late"})},
		{"skipped lines", skipsPhrase(a)},
	}
	if lines.Calls == 0 {
		return facts
	}
	order := "by line, as the log has no times"
	if a.Timed {
		order = "by time, with a skew of " + a.Skew
		if a.MaxDelay != "" {
			order += " and lines up to " + a.MaxDelay + " late"
		}
	}
	return append(facts, remark{"generations", countWithParts(generations.Seen,
		countPart{generations.Bad, "bad"}, countPart{generations.LateYes, "with a late yes"},
		countPart{generations.NoOpen, "with no open"}, countPart{generations.NoSeal, "with no seal"},
	)}, remark{"order", order})
}

// countWithParts is "1,200 (3 bad, 5 with no open)". It leaves out the parts that are 0.
func countWithParts(total int64, parts ...countPart) string {
	phrases := countsAboveZero(parts...)
	if phrases == nil {
		return grouped(total)
	}
	return fmt.Sprintf("%s (%s)", grouped(total), strings.Join(phrases, ", "))
}

func skipsPhrase(a *Audit) string {
	var parts []countPart
	rest := a.Lines.Skipped
	for _, skip := range a.Lines.Skips {
		parts = append(parts, countPart{skip.Lines, skip.Kind + " from " + placePhrase(a, skip.First)})
		rest -= skip.Lines
	}
	return countWithParts(a.Lines.Skipped, append(parts, countPart{rest, "more"})...)
}

func canaryPhrase(canary Canary, whyNot string) string {
	if canary.Seen == nil {
		return "not recorded (" + whyNot + ")"
	}
	return grouped(*canary.Seen)
}

func answersPhrase(q LabelQuality) string {
	return countWithParts(q.Labels, countPart{q.Yes, "yes"}, countPart{q.No, "no"}, countPart{q.Unknown, "unknown"}, countPart{q.Misstamped, "misstamped"})
}

func shareOf(part, whole int64) string {
	permille := part * 1000 / max(whole, 1) // rounded down, so that 100% means all
	return fmt.Sprintf("%s of %s (%g%%)", grouped(part), grouped(whole), float64(permille)/10)
}

func latenessPhrase(q LabelQuality) string {
	if q.Lateness == nil {
		return shareOf(q.Late, q.Labels)
	}
	return fmt.Sprintf("%s; late by: median %v, p95 %v, max %v", shareOf(q.Late, q.Labels), milliseconds(q.Lateness.MedianMS), milliseconds(q.Lateness.P95MS), milliseconds(q.Lateness.MaxMS))
}

func truthPhrase(t *Truth) string {
	if t == nil {
		return "not recorded (no label has a truth)"
	}
	phrase := fmt.Sprintf("%s agree; %s wrong yes, %s wrong no", shareOf(t.Agreed, t.Compared), grouped(t.WrongYes), grouped(t.WrongNo))
	if t.Unreadable > 0 {
		phrase += "; " + grouped(t.Unreadable) + " unreadable"
	}
	return phrase
}

// placePhrase is "line 12", or "b.jsonl:12" where there are several files.
func placePhrase(a *Audit, place Place) string {
	if len(a.Files) == 1 {
		return "line " + strconv.FormatInt(place.Line, 10)
	}
	return fmt.Sprintf("%s:%d", place.File, place.Line)
}

func findingTitle(f Finding) string {
	return fmt.Sprintf("attempt %s, generation %s", f.Attempt, f.Generation)
}

// lineCells is a finding's line as where, when, the call and what it returned.
func lineCells(a *Audit, line FindingLine) [4]string {
	when := line.Time
	if day, _, _ := strings.Cut(line.Time, "T"); line.End != "" {
		when += " to " + strings.TrimPrefix(line.End, day+"T")
	}
	return [4]string{placePhrase(a, line.Place), when, line.Call, line.Returns}
}

// unshownFindings says how many bad generations the result leaves out, or is empty.
func unshownFindings(a *Audit) string {
	if more := a.Generations.Bad - int64(len(a.Findings)); more > 0 {
		return Counted(more, "more bad generation is", "more bad generations are") + " not shown; --show 0 shows all."
	}
	return ""
}
