package linear

// An outputSet has places in Spec.Outputs, eight to a byte. It never ends in a zero byte, so equal
// sets are equal strings.
type outputSet string

func (s outputSet) has(place int) bool { return place/8 < len(s) && s[place/8]&(1<<(place%8)) != 0 }

func (s outputSet) with(place int) outputSet {
	if s.has(place) {
		return s
	}
	bytes := make([]byte, max(len(s), place/8+1))
	copy(bytes, s)
	bytes[place/8] |= 1 << (place % 8)
	return outputSet(bytes)
}

func (s outputSet) includes(other outputSet) bool {
	if len(other) > len(s) {
		return false
	}
	for i := range len(other) {
		if other[i]&^s[i] != 0 {
			return false
		}
	}
	return true
}
