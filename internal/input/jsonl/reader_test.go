package jsonl_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/fencesim/fencesim/internal/input/jsonl"
)

func Example() {
	const name, count = 0, 1
	log := `{"name": "a", "count": 2, "other": [1]}

{"Name": "b", "count": "3"}
{"name": "c", "cou`
	lines := jsonl.NewReader("log", strings.NewReader(log), "name", "count")
	for lines.Next() {
		fmt.Printf("line %d: %s %d\n", lines.Line(), lines.Text(name), lines.Int(count))
	}
	fmt.Println(lines.Err(), errors.Is(lines.Err(), jsonl.ErrCutOff))
	// Output:
	// line 1: a 2
	// line 3: b 3
	// log:4: the last line is cut off true
}

const clean = `{"id":"é1","n":7,"x":1.5,"op":"seal","ok":true,"keys":["a","b"]}`
const cleanRead = `é1 7 1.5 1 true [a b];`

func reader(stream io.Reader) *jsonl.Reader {
	return jsonl.NewReader("f", stream, "id", "n", "x", "op", "ok", "keys")
}

func read(text string) (string, error) {
	var seen strings.Builder
	r := reader(strings.NewReader(text))
	for r.Next() {
		fmt.Fprintf(&seen, "%s %d %v %d %v %s;",
			r.Text(0), r.Int(1), r.Float(2), r.Word(3, []string{"open", "seal"}), r.Bool(4), r.Texts(5, nil))
	}
	return seen.String(), r.Err()
}

func with(old, changed string) string { return strings.Replace(clean, old, changed, 1) }

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestOrdinaryFiles(t *testing.T) {
	for name, line := range map[string]string{
		"byte order marks": "\uFEFF" + clean,
		"CRLF and blanks":  " " + clean + " \t\r\n\r",
		"spaces":           strings.NewReplacer(":", " : ", ",", " , ", "[", "[ ").Replace(clean),
		"letter case":      with(`"op":"seal"`, `"OP":" Seal "`),
		"exact key wins":   with(`"n":7`, `"N":1,"n":7,"N":2`),
		"repeated field":   with(`"n":7`, `"n":7,"n":7`),
		"quoted":           with(`7,"x":1.5`, `"7 ","x":"1.5"`),
		"quoted true":      with(`true`, `"TRUE"`),
		"decimal point":    with(`7`, `7.0`),
		"escapes":          with(`"id":"é`, `"\u0069d":"\u00e9`),
		"other fields":     with(`{`, `{"":0,"more":{"n":1},"long":"`+strings.Repeat("x", 200_000)+`",`),
	} {
		text := line + "\n" + line
		for _, text := range []string{text, utf16(text)} {
			if got, err := read(text); got != cleanRead+cleanRead || err != nil {
				t.Errorf("%s: got %q, %v", name, got, err)
			}
		}
	}
}

func TestFaultsNameLineAndCause(t *testing.T) {
	for line, want := range map[string]string{
		"[" + clean + "]":           `starts with "[{`,
		clean + ",":                 "goes on after it",
		clean + clean:               "goes on after it",
		clean + "{":                 "goes on after it",
		"{\n" + clean:               "stops in the middle",
		"{'id': 1}":                 "not valid JSON: invalid character",
		with(`"é1"`, `null`):        "id is missing",
		with(`"é1"`, `{}`):          "id must be text, not {}",
		with(`7`, `7.5`):            "n must be a whole number, not 7.5",
		with(`7`, `1e30`):           "n must be a whole number",
		with(`7`, `7,"n":8`):        "n is given twice",
		with(`1.5`, `"NaN"`):        "x must be a number",
		with(`seal`, `sael`):        `unknown op "sael"; did you mean "seal"?`,
		with(`["a","b"]`, `"a"`):    "keys must be a list of texts",
		with(`"b"`, `[]`):           "keys must be a list of texts",
		strings.Repeat("x", 17<<20): "longer than the limit of 16 MiB",

		with(`"b"`, strings.Repeat("[", 1<<20)): "exceeded max depth",
	} {
		_, err := read(clean + "\n\n" + line)
		if err == nil || !strings.HasPrefix(err.Error(), "f:3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", line, err, want)
		}
	}
}

func TestEveryCutIsToldApart(t *testing.T) {
	check := func(text string) {
		t.Helper()
		if got, err := read(text); got != cleanRead || !errors.Is(err, jsonl.ErrCutOff) || !strings.HasPrefix(err.Error(), "f:2: ") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	for cut := 1; cut < len(clean); cut++ {
		for _, end := range []string{"", "\r\n\n", "\x00\x00"} {
			check(clean + "\n" + clean[:cut] + end)
		}
	}
	wide := utf16(clean + "\n" + clean)
	for cut := len(utf16(clean + "\n{")); cut < len(wide); cut++ {
		check(wide[:cut])
	}
}

func TestLineIsHandedOverBeforeTheNextRead(t *testing.T) {
	broken := errors.New("broken")
	stream, writer := io.Pipe()
	go fmt.Fprintln(writer, clean)
	r := reader(iotest.OneByteReader(stream))
	if !r.Next() || r.Int(1) != 7 {
		t.Fatal("no first line:", r.Err())
	}
	writer.CloseWithError(broken)
	if r.Next() || !errors.Is(r.Err(), broken) {
		t.Errorf("got %v, want the stream's error", r.Err())
	}
}

func TestReadingAllocatesNothing(t *testing.T) {
	r := reader(strings.NewReader(strings.Repeat(clean+"\n", 2000)))
	var keys [][]byte
	allocations := testing.AllocsPerRun(1000, func() {
		r.Next()
		_, _, _, _, keys = r.Text(0), r.Int(1), r.Float(2), r.Bool(4), r.Texts(5, keys[:0])
	})
	if allocations != 0 || r.Err() != nil {
		t.Errorf("%v allocations a line, error %v", allocations, r.Err())
	}
}

// The standard parser is the judge of what is an object, and of what a string says.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{clean, `{"id":"\ud83d\ude00\n"}`, `{"a":01}`, `{"a":1}x`, `{"a":[1,]}`, `{"a":-}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		_, _ = read(string(line))
		line = bytes.TrimSpace(line)
		if !bytes.HasPrefix(line, []byte("{")) || bytes.ContainsRune(line, '\n') || !utf8.Valid(line) {
			return
		}
		r := jsonl.NewReader("f", bytes.NewReader(line), "id")
		accepted := r.Next()
		if accepted != json.Valid(line) {
			t.Fatalf("accepted: %v, error: %v", accepted, r.Err())
		}
		var object map[string]any
		_ = json.Unmarshal(line, &object)
		if want, ok := object["id"].(string); ok && !strings.ContainsRune(want, utf8.RuneError) && string(r.Text(0)) != want && r.Err() == nil {
			t.Errorf("got %q, want %q", r.Text(0), want)
		}
	})
}

func BenchmarkReader(b *testing.B) {
	const line = `{"op":"label","attempt":"job-17","generation":3,"label":"yes","result":"accept","time":"2027-01-02T10:00:00.120Z"}` + "\n"
	text := strings.Repeat(line, 100_000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		r := jsonl.NewReader("f", strings.NewReader(text), "op", "attempt", "generation", "label", "result", "time")
		for r.Next() {
			_, _, _ = r.Text(0), r.Text(1), r.Int(2)
		}
	}
}
