package child

import "strings"

// TailBytes is how much a Tail keeps.
const TailBytes = 4 << 10

// A Tail keeps the end of what a command prints, which is where it says why it failed.
// The zero value is ready to use. It is not safe for concurrent use.
type Tail struct{ kept []byte }

// Write never fails.
func (t *Tail) Write(data []byte) (int, error) {
	t.kept = append(t.kept, data...)
	t.kept = t.kept[max(len(t.kept)-TailBytes, 0):]
	return len(data), nil
}

// String gives what was kept, without the space around it or a character that was cut in half.
func (t *Tail) String() string {
	return strings.TrimSpace(strings.ToValidUTF8(string(t.kept), ""))
}
