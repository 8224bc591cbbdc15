package probe

// Progress is the state of a run just after an attempt.
type Progress struct {
	Runs      int // requests to make
	Succeeded int
	GaveUp    int
	Attempts  int
	// Failure is why the attempt did not succeed, or empty. It is not in the attempt's row.
	Failure string
}

// Count adds an attempt.
func (p *Progress) Count(row Row, failure string) {
	p.Succeeded += count(row.Outcome == OK)
	p.GaveUp += count(row.Outcome == GiveUp)
	p.Attempts++
	p.Failure = failure
}
