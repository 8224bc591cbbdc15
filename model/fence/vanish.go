package fence

// A ghost is what the checker keeps of a sealed record that has vanished because time has passed.
// That breaks nothing by itself: the record is judged as sealed, with its counts, until something
// writes it again. Any gate gets this judging by setting Reply.Lapsed.
type ghost struct {
	// stands says that the record is gone, and has not been written since.
	stands bool
	// forgotten is the part of each count that vanished with the record. The compensations were
	// made all the same, so theirs stays when the record is written again.
	auths, compensations int
	outcome              string
}

// see returns a touch with the readings by which it is judged, and follows the record through it.
func (g *ghost) see(t Touch) Touch {
	vanishes := t.Reply.Lapsed && t.Before.Status == StatusSealed && t.After.Status == StatusAbsent
	before := g.judged(t.Before)
	switch {
	case vanishes:
		*g = ghost{
			stands: true, outcome: before.Outcome,
			auths: before.Auths - t.After.Auths, compensations: max(0, before.Compensations-t.After.Compensations),
		}
	case t.After.Status == StatusAbsent:
	case g.stands && t.Call.Kind == Restart: // it is back as it was, from a disk or a replica
		*g = ghost{compensations: max(0, before.Compensations-t.After.Compensations)}
	default:
		*g = ghost{compensations: g.compensations}
	}
	t.Before = before
	t.After = g.judged(t.After)
	return t
}

// judged adds what was forgotten to what the gate shows.
func (g *ghost) judged(r Reading) Reading {
	r.Compensations += g.compensations
	if g.stands {
		r.Status = StatusSealed
		r.Auths += g.auths
		r.Outcome = g.outcome
	}
	return r
}
