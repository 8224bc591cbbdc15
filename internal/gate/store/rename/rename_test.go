package rename

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC) // 1772366400 in Unix time

func atNoon() *Names { return New(noon) }

func randomBytes(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

func randomHex(bytes int) string { return hex.EncodeToString(randomBytes(bytes)) }

func uuidOfVersion(version string) string {
	return randomHex(4) + "-" + randomHex(2) + "-" + version + randomHex(2)[1:] + "-" + randomHex(2) + "-" + randomHex(6)
}

func randomUUID() string { return uuidOfVersion("4") }

func nanoid() string {
	b := make([]byte, 18)
	rand.Read(b)
	return base64.RawURLEncoding.EncodeToString(b)[:21]
}

func TestMask(t *testing.T) {
	for text, want := range map[string]string{
		`{"id":"3F2504E0-4F89-41D3-9A0C-0305E82C3301"}`:                                  `{"id":"<uuid>"}`,
		`lock:job_3f2504e0-4f89-71d3-9a0c-0305e82c3301:a1`:                               `lock:job_<uuid>:a1`,
		`(613000001,run:614000027)`:                                                      `(<id>,run:<id>)`,
		`2026-03-01 11:59:59.123456+00, 2026-03-01T12:00:00Z, 2026-03-01T17:30:00+05:30`: `<time-1s>, <time>, <time>`,
		`"2026-03-01 12:00:00.5"`:                                                        `"<time>"`,
		`[1772366400,1772366399.25,1772366400000,1.7723664e+15]`:                         `[<time>,<time-1s>,<time>,<time>]`,
		`1772366400000000000 1772366400000-0`:                                            `<time> <entry>`,
		`until 1772366430 or 2026-03-02T12:00:00Z`:                                       `until <time+30s> or <time+1d>`,
		`kept until 2033-03-01T12:00:00Z, but 1234567890`:                                `kept until <time+2557d>, but 1234567890`,
		`3f2504e0-4f89-51d3-9a0c-0305e82c3301 is made from a name`:                       ``,
		`00000000-0000-0000-0000-000000000000`:                                           ``,
		`1970-01-01 00:00:00 9999-12-31T00:00:00Z 2026-13-45 99:99:99`:                   ``,
		`42 750000000 999999999 2147483647 x613000001 613000001x`:                        ``,
		`9f2c41d7 9f86d081884c7d659a2feaa0c55ad015 é`:                                    ``,
	} {
		if want == "" {
			want = text
		}
		if got := atNoon().Mask(text); got != want {
			t.Errorf("%s\nbecame %s\n  want %s", text, got, want)
		}
	}
}

// A sketch is a state with small numbers in the place of its ids. Each row starts with its table.
type sketch [][]int

const sketchIDs = 4

func drawSketch(t *rapid.T, label string) sketch {
	row := rapid.SliceOfN(rapid.IntRange(0, sketchIDs-1), 2, 3)
	return rapid.SliceOfN(row, 0, 4).Draw(t, label)
}

func (s sketch) facts(ids []string) (facts []string) {
	for _, row := range s {
		fact := fmt.Sprint("table", row[0]%2)
		for _, id := range row[1:] {
			fact += ` {"ref":"` + ids[id] + `"}`
		}
		facts = append(facts, fact)
	}
	slices.Sort(facts)
	return facts
}

func freshIDs() (ids []string) {
	for range sketchIDs {
		ids = append(ids, randomUUID())
	}
	return ids
}

// sameUpToIDs tries every way to exchange the ids from a place on.
func sameUpToIDs(want []string, s sketch, ids []string, from int) bool {
	if from == len(ids) {
		return slices.Equal(want, s.facts(ids))
	}
	for i := from; i < len(ids); i++ {
		swapped := slices.Clone(ids)
		swapped[from], swapped[i] = ids[i], ids[from]
		if sameUpToIDs(want, s, swapped, from+1) {
			return true
		}
	}
	return false
}

func TestStatesMergeExactlyWhenOnlyTheirIDsDiffer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, a := atNoon(), drawSketch(t, "a")
		texts := renamed(n, a.facts(freshIDs()))
		shuffled := rapid.Permutation(a.facts(freshIDs())).Draw(t, "shuffled")
		if again := renamed(n, shuffled); !slices.Equal(texts, again) {
			t.Fatalf("one state became both\n%q and\n%q", texts, again)
		}
		if len(a) == 0 {
			return
		}
		b := slices.Clone(a)
		b[0] = slices.Clone(b[0])
		b[0][1] = rapid.IntRange(0, sketchIDs-1).Draw(t, "another id")
		ids := freshIDs()
		merged := slices.Equal(texts, renamed(n, b.facts(ids)))
		if same := sameUpToIDs(a.facts(ids), b, ids, 0); merged != same {
			t.Fatalf("%v and %v: merged is %t, but alike is %t", a, b, merged, same)
		}
	})
}

func TestSerialIDsFollowTheirRows(t *testing.T) {
	state := func(first, second, approved int64) []string {
		return renamed(atNoon(), []string{
			fmt.Sprintf("runs (%d, g1)", FirstSerial(0)+first),
			fmt.Sprintf("runs (%d, g2)", FirstSerial(0)+second),
			fmt.Sprintf(`approvals (%d, {"run":%d})`, FirstSerial(1)+first, FirstSerial(0)+approved),
		})
	}
	if a, b := state(0, 1, 0), state(7, 3, 7); !slices.Equal(a, b) {
		t.Errorf("the same run is approved in both\n%q and\n%q", a, b)
	}
	if a, b := state(0, 1, 0), state(0, 1, 1); slices.Equal(a, b) {
		t.Errorf("approvals of different runs both became %q", a)
	}
}

func TestCalibrationLearnsTheTokensThatDiffer(t *testing.T) {
	for want, draw := range map[string]func() string{
		"lock-a1-<token>-held": func() string { return "lock-a1-" + randomHex(8) + "-held" },
		"job_<token>":          func() string { return "job_" + nanoid() },
		"key:<token>":          func() string { return "key:" + rand.Text() },
		"SET lock <token> NX":  func() string { return "SET lock " + base64.StdEncoding.EncodeToString(randomBytes(16)) + " NX" },
		"hex <uuid>":           func() string { return "hex " + randomHex(16) },
		"md5 <uuid>":           func() string { return "md5 " + uuidOfVersion("5") },
	} {
		const ordinary = " compensation_required 9f2c41d7"
		n := atNoon()
		n.Calibrate(func() []string { return []string{draw(), draw(), draw(), draw() + ordinary} })
		for range 200 {
			text := draw()
			if got := n.Mask(text + ordinary); got != want+ordinary {
				t.Fatalf("%s became %s, want %s", text, got, want)
			}
		}
	}
}

func TestConstantsKeepTheirIdentityInEveryProcess(t *testing.T) {
	process := func() (byFirst, bySecond string) {
		n, first, second := atNoon(), randomUUID(), randomUUID()
		n.Calibrate(func() []string { return []string{first, randomUUID(), second} })
		byFirst = renamed(n, []string{"owner " + first})[0]
		n.Reset()
		bySecond = renamed(n, []string{"owner " + second, "seen " + first})[0]
		if n.Gap() != "" {
			t.Errorf("a known constant made the gap %q", n.Gap())
		}
		return byFirst, bySecond
	}
	a1, a2 := process()
	b1, b2 := process()
	if a1 == a2 || a1 != b1 || a2 != b2 {
		t.Errorf("one process has %q and %q, and another %q and %q", a1, a2, b1, b2)
	}
}

func TestGaps(t *testing.T) {
	n, constant := atNoon(), randomUUID()
	renamed(n, []string{constant, constant, "made 1772366400"})
	n.Mask("a statement may name a deadline, 1772366430")
	n.Reset("restored " + constant)
	renamed(n, []string{constant})
	if n.Gap() != "" {
		t.Fatalf("nothing is wrong yet, but the gap is %q", n.Gap())
	}
	n.Reset()
	renamed(n, []string{constant})
	if !strings.Contains(n.Gap(), "came again after a reset") {
		t.Errorf("a constant that was renamed gave the gap %q", n.Gap())
	}
}

func TestTimesThatNoJumpReachesAreGaps(t *testing.T) {
	n := New(time.Now().Truncate(time.Minute).Add(3*time.Hour + time.Duration(time.Now().Second()+30)*time.Second))
	if masked := n.Mask("made " + time.Now().Format(time.RFC3339Nano)); !strings.Contains(n.Gap(), "the real clock") {
		t.Errorf("%s gave the gap %q", masked, n.Gap())
	}
	n, jitter := atNoon(), int64(0)
	n.Calibrate(func() []string {
		jitter += 7
		return []string{fmt.Sprint("retry at ", noon.Unix()+jitter)}
	})
	if masked := n.Mask("retry at 1772366499"); masked != "retry at <time>" || !strings.Contains(n.Gap(), "at random") {
		t.Errorf("jitter became %s, with the gap %q", masked, n.Gap())
	}
}

func TestRetimeKeepsTheFormOfEachTime(t *testing.T) {
	const (
		text = `(7,"2026-03-01 12:00:30.25+00",2026-03-01T00:30:00+05:30) 1772366400.5 1772366400123 1.7723664e+15 1772366400 1970-01-01 00:00:00`
		want = `(7,"2026-03-01 11:00:30.251+00",2026-02-28T23:30:00+05:30) 1772362800.501 1772362800124 1772362800001000 1772362800 1970-01-01 00:00:00`
	)
	earlier := func(t time.Time, _ time.Duration) time.Time { return t.Add(time.Millisecond - time.Hour) }
	if got := Retime(text, noon, earlier); got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzRename(f *testing.F) {
	for _, seed := range []string{"", "1.", "1e+", "1772366400000-", "2026-03-01x12:00:00", "613000001", "-_-", "\xff" + randomUUID()} {
		f.Add(seed, "job_"+nanoid())
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		n := atNoon()
		runs := []string{a, b}
		n.Calibrate(func() []string {
			slices.Reverse(runs)
			return runs[:1]
		})
		same := Retime(a, noon, func(t time.Time, _ time.Duration) time.Time { return t })
		if atNoon().Mask(same) != atNoon().Mask(a) {
			t.Errorf("%q was written as %q", a, same)
		}
		if texts := renamed(n, []string{a, b}); len(texts) != 2 || !slices.IsSorted(texts) {
			t.Errorf("two facts became %q", texts)
		}
	})
}

func renamed(n *Names, facts []string) []string {
	texts, _ := Number(n.Facts(facts...))
	return texts
}
