package audit

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/fencesim/fencesim/model/fence"
)

const (
	open     = `{"op":"open","attempt":"17","generation":3,"hash":"ab","time":"2027-01-02T10:00:00Z"}` + "\n"
	seal     = `{"op":"seal","attempt":"17","generation":3,"auths":0,"time":"2027-01-02T10:00:01Z"}` + "\n"
	lateYes  = `{"op":"label","attempt":"17","generation":3,"hash":"ab","label":"yes","result":"reject","time":"2027-01-02T10:00:01.5Z"}` + "\n"
	lateAuth = `{"op":"label","attempt":"17","generation":3,"hash":"ab","label":"yes","result":"accept","time":"2027-01-02T10:00:01.5Z"}` + "\n"
)

func text(log string) Source { return Source{"log", strings.NewReader(log)} }

func mustRead(t *testing.T, options Options, log string) *Summary {
	t.Helper()
	summary, err := Read(options, text(log))
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func broken(summary *Summary) (names []string) {
	for _, property := range fence.Properties {
		if summary.Broken[property.Name] {
			names = append(names, property.Name)
		}
	}
	return names
}

func TestUntidyLogsGiveTheCleanResult(t *testing.T) {
	replace := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	for name, change := range map[string]func(string) string{
		"CRLF and blank lines": replace("\n", " \r\n\r\n"),
		"BOM":                  func(log string) string { return "\ufeff" + log },
		"UTF-16": func(log string) string {
			log, _ = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(log)
			return log
		},
		"backwards": func(log string) string {
			lines := slices.Collect(strings.Lines(log))
			slices.Reverse(lines)
			return strings.Join(lines, "")
		},
		"other events":   replace("}\n", "}\n{\"op\":\"gc\"}\nplain text\n{\"msg\":\"hi\"}\n{\"op\":\"read\",\"file\":\"x\"}\n"),
		"letter case":    replace(`"yes"`, `"YES"`, `"seal"`, `"Seal"`, `"op"`, `"Op"`, `"ab","label"`, `"AB","label"`),
		"mixed ids":      replace(`"label","attempt":"17","generation":3`, `"label","attempt":17,"generation":"3"`, `"auths":0`, `"auths":"0"`),
		"offsets":        replace("T10:00:01.5Z", "T04:30:01.5-05:30", "T10:00:01Z", " 12:00:01+02"),
		"epoch seconds":  replace(`"2027-01-02T10:00:01.5Z"`, "1798884001.5"),
		"epoch in units": replace(`"2027-01-02T10:00:01.5Z"`, "1798884001500", `"2027-01-02T10:00:01Z"`, `"1798884001000000000"`),
	} {
		for _, clean := range []string{open + seal + lateYes, open + seal + lateAuth} {
			want, got := mustRead(t, Options{}, clean), mustRead(t, Options{}, change(clean))
			if diff := cmp.Diff([]any{want.Generations, want.Quality, want.Broken, want.Gaps}, []any{got.Generations, got.Quality, got.Broken, got.Gaps}); diff != "" {
				t.Errorf("%s (-clean +untidy):\n%s", name, diff)
			}
		}
	}
}

func TestAmbiguousLinesAreNamed(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"01.5Z", "01.5", "log:3: time \"2027-01-02T10:00:01.5\" has no offset"},
		{`,"time":"2027-01-02T10:00:01.5Z"`, "", "log:3: only one of this call and the one at log:1 has a time"},
		{`"2027-01-02T10:00:01.5Z"`, "12", "--time-unit"},
		{`"reject"`, `"rejected"`, `log:3: unknown result "rejected"; did you mean "reject"?`},
		{lateYes, strings.Replace(lateAuth, `"op":"label"`, `"op":"lable"`, 1), `log:3: the line accepts something for a generation, but its op is "lable"`},
		{`"auths":0`, `"auths":-1`, "log:2: auths must be a count"},
		{`"seal","attempt":"17"`, `"seal"`, "log:2: attempt is missing"},
		{`{"op":"label"`, `Jan 2 host: {"op":"label"`, "log:3: each line must hold one whole JSON object"},
		{`01.5Z"`, `01.5Z","end":"2027-01-02T10:00:00Z"`, "log:3: end is before time"},
	} {
		if _, err := Read(Options{}, text(strings.Replace(open+seal+lateYes, c.old, c.new, 1))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %s", c.new, err, c.want)
		}
	}
}

func TestWhatALogShows(t *testing.T) {
	gained := []string{fence.SealedAuthCountUnchanged, fence.Linearizable}
	countless := strings.Replace(seal, `"auths":0,`, "", 1)
	read := func(fields string) string {
		return `{"op":"read","attempt":"17","generation":3,` + fields + `,"time":"2027-01-02T10:00:09Z"}` + "\n"
	}
	for name, c := range map[string]struct {
		log    string
		skew   time.Duration
		broken []string
		late   int64
	}{
		"a late yes is rejected":           {open + seal + lateYes, 0, nil, 1},
		"an accept needs no read":          {open + seal + lateAuth, 0, gained, 1},
		"nor an open, nor a count":         {countless + lateAuth, 0, gained, 1},
		"skew can put it before the seal":  {open + countless + lateAuth, time.Second, nil, 0},
		"but not before a seal of none":    {open + seal + lateAuth, time.Second, gained, 0},
		"a timeout is no witness":          {open + seal + strings.Replace(lateYes, `"result":"reject",`, "", 1), 0, nil, 0},
		"a read shows a gain":              {open + seal + lateYes + read(`"status":"sealed","auths":1`), 0, []string{fence.SealedAuthCountUnchanged, fence.OnlyMatchingYesAuthorizes, fence.Linearizable}, 1},
		"a read shows a reopening":         {open + seal + read(`"status":"open","auths":0`), 0, []string{fence.SealIsTerminal, fence.Linearizable}, 0},
		"a read shows two compensations":   {open + seal + read(`"status":"sealed","auths":0,"compensations":2`), 0, []string{fence.AtMostOneCompensation}, 0},
		"a yes for another error is taken": {strings.Replace(lateAuth, `"ab"`, `"cd"`, 1) + open, 0, []string{fence.OnlyMatchingYesAuthorizes, fence.Linearizable}, 0},
	} {
		got := mustRead(t, Options{Skew: c.skew}, c.log)
		if !slices.Equal(broken(got), c.broken) || got.Generations.LateYes != c.late {
			t.Errorf("%s: %v broken and %d late yeses; want %v and %d", name, broken(got), got.Generations.LateYes, c.broken, c.late)
		}
		stream, err := Follow(Options{Skew: c.skew, MaxDelay: 2 * time.Second}, text(c.log))
		if err != nil || stream.Generations != got.Generations {
			t.Errorf("%s: a stream gives %+v, %v, and a file %+v", name, stream.Generations, err, got.Generations)
		}
	}
}

func TestStreamRemembersASettledGeneration(t *testing.T) {
	later := strings.NewReplacer(`"17"`, `"18"`, "T10", "T11").Replace(open)
	muchLater := strings.Replace(lateAuth, "2027-01", "2027-06", 1)
	never, _ := io.Pipe() // the stream stays open, so only the violation can end the audit
	got, err := Follow(Options{MaxDelay: time.Second}, Source{"log", io.MultiReader(strings.NewReader(open+seal+later+muchLater), never)})
	if err != nil || len(got.findings) != 1 || len(got.findings[0].Lines) != 2 || got.findings[0].Lines[0].Line != 2 || got.findings[0].Lines[1].Line != 4 {
		t.Errorf("want lines 2 and 4; got %+v, %v", got, err)
	}
}

// crowded is one generation with many labels, all at once. Porcupine alone would not finish on it.
func crowded(duplicates, unknowns int) string {
	label := `{"op":"label","attempt":"17","generation":3,"label":"yes",%s"time":"2027-01-02T10:00:00.%06dZ","end":"2027-01-02T10:00:02Z"}` + "\n"
	var log strings.Builder
	log.WriteString(open + strings.Replace(seal, `"auths":0`, `"auths":1`, 1))
	for i := range duplicates {
		fmt.Fprintf(&log, label, `"result":"duplicate",`, i)
	}
	for i := range unknowns {
		fmt.Fprintf(&log, label, "", i)
	}
	return log.String()
}

func TestCrowdedGeneration(t *testing.T) {
	log := crowded(100_000, 30)
	if good, bad := mustRead(t, Options{}, log), mustRead(t, Options{}, log+lateAuth); good.Generations.Bad != 0 || bad.Generations.Bad != 1 || len(bad.findings[0].Lines) > 6 {
		t.Errorf("got %+v, and with a late accept %+v", good.findings, bad.findings)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(open + seal + lateAuth)
	f.Add(`{"op":"seal","attempt":1.0,"generation":"01","auths":2,"by":"lane","time":1e3}` + "\n" + `{"op":"read","attempt":1,"generation":1,"status":"open","auths":7,"time":2e3,"end":3e3}`)
	f.Add(`{"op":"label","attempt":1,"generation":1,"label":"no","result":"accept","id":1,"truth":true}` + "\n" + `{"op":"restart","node":"lane"}`)
	f.Fuzz(func(t *testing.T, log string) {
		file, err := Read(Options{}, text(log))
		stream, streamErr := Follow(Options{MaxDelay: time.Hour}, text(log))
		if err != nil || streamErr != nil {
			return
		}
		if file.Generations.Bad > 0 && (len(broken(file)) == 0 || stream.Generations.Bad == 0 && stream.Gaps == nil) {
			t.Errorf("the file gave %+v, and the stream %+v", file, stream)
		}
	})
}
