package child

import (
	"fmt"
	"strings"
	"testing"
)

func TestTailKeepsWholeCharactersOfTheEnd(t *testing.T) {
	var tail Tail
	fmt.Fprint(&tail, strings.Repeat("é", TailBytes))
	fmt.Fprintln(&tail, "last")
	if want := strings.Repeat("é", TailBytes/2-3) + "last"; tail.String() != want {
		t.Errorf("kept %q", tail.String())
	}
}
