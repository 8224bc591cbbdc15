package fence

import "slices"

// Lean returns the protocol around the built-in gate, in as few states as it takes to decide the named
// properties and witnesses. Each of its histories is one of the full system.
func Lean(config Config, wanted []string) System {
	config.Bounds.Answers = builtInGate{Design: config.Design}.distinct(config.Bounds.Answers)
	system := NewSystem(config, nil, ToCover)
	system.wanted = wanted
	return system
}

// wants is false for a property whose observer can be left out.
func (s *System) wants(property string) bool {
	return s.wanted == nil || slices.Contains(s.wanted, property)
}

// distinct leaves out the answers that would only mirror another. Of one that is neither a yes nor a rogue's,
// nothing matters but whether the gate lets it authorize. A rogue seal that the log ignores does no more than a no
// of which the planner hears nothing.
func (b builtInGate) distinct(answers []Answer) (kept []Answer) {
	plain := func(answer Answer) bool { return answer != Yes && answer != Rogue }
	for _, answer := range answers {
		alike := func(other Answer) bool { return plain(other) && b.authorizes(other) == b.authorizes(answer) }
		if !plain(answer) || !slices.ContainsFunc(kept, alike) {
			kept = append(kept, answer)
		}
	}
	if b.Writers == WritersSplit && b.Seal != SealAfterLabel && slices.Contains(kept, No) {
		kept = slices.DeleteFunc(kept, func(answer Answer) bool { return answer == Rogue })
	}
	return kept
}
