package redis

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
)

var malformed = map[string]string{
	"PING\r\n":                       `"PING\r\n" where its protocol has * and a length`,
	"\x16\x03\x01":                   "without TLS",
	"*0\r\n":                         "an empty command",
	"*-1\r\n":                        "where its protocol has *",
	"*1\n":                           "where its protocol has *",
	"*" + strings.Repeat("9", 40):    "where its protocol has *",
	"*70000\r\n":                     "70000 arguments, and the limit is 65536",
	"*1\r\n:1\r\n":                   "where its protocol has $",
	"*1\r\n$-1\r\n":                  "where its protocol has $",
	"*1\r\n$9223372036854775807\r\n": "more than 16 MiB",
	"*2\r\n$1\r\na\r\n$16777216\r\n": "more than 16 MiB",
	"*1\r\n$2\r\nPING\r\n":           "longer than it said",
}

func TestMalformedInputGetsAClearError(t *testing.T) {
	for input, want := range malformed {
		if _, _, err := new(session).Parse([]byte(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", input, err, want)
		}
	}
}

func TestDriversMayWriteAtTheSameTime(t *testing.T) {
	var drivers sync.WaitGroup
	for _, key := range []string{"a", "b", "c", "d"} {
		drivers.Go(func() {
			for range 5000 {
				if got := string(wire(command{"GET", key})); got != "*2\r\n$3\r\nGET\r\n$1\r\n"+key+"\r\n" {
					t.Errorf("GET %s was written as %q", key, got)
					return
				}
			}
		})
	}
	drivers.Wait()
}

// FuzzParse requires that a command is the same however its bytes arrive, and that it is passed on whole.
func FuzzParse(f *testing.F) {
	for input := range malformed {
		f.Add([]byte(input))
	}
	f.Add(wire(command{"SET", "", "a\r\nb\xff"}, command{"get", strings.Repeat("k", 200)}))
	f.Fuzz(func(t *testing.T, input []byte) {
		parsed, size, err := new(session).Parse(input)
		if _, ours := errors.AsType[protocolError](err); err != nil && !ours {
			t.Fatalf("the error %q says nothing of the gate", err)
		}
		if parsed == nil {
			return
		}
		for cut := range size {
			if early, _, err := new(session).Parse(input[:cut]); early != nil || err != nil {
				t.Fatalf("the first %d of %d bytes gave %v, %v", cut, size, early, err)
			}
		}
		c := parsed.(*statement).command
		again, _, err := new(session).Parse(wire(c))
		if err != nil || !slices.Equal(again.(*statement).command, c) {
			t.Fatalf("%q was passed on as %q (%v)", c, wire(c), err)
		}
	})
}
