package incident

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const plainTrace = `{
  "idempotency_key": "k", "max_attempts": 4, "captured_at": "2027-01-02T10:00:00Z",
  "responses": [{"error": "timeout"}, {"status": 429, "headers": {"Retry-After": "1"}}, {"status": 200}]
}`

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestOrdinaryFilesReadAlike(t *testing.T) {
	for name, text := range map[string]string{
		"plain":          plainTrace,
		"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(plainTrace, "\n", "  \r\n"),
		"UTF-16":         utf16(plainTrace),
		"upper case":     strings.ToUpper(plainTrace),
		"quoted numbers": strings.NewReplacer(": 4,", `: " 4",`, "429", `"429"`, `"1"`, "1").Replace(plainTrace),
	} {
		trace, err := Parse("trace.json", []byte(text))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := fmt.Sprintln(trace.Budget, &trace.Responses[0], &trace.Responses[1], &trace.Responses[2]); got != "4 timeout 429, Retry-After 1s 200\n" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestBadTracesAreRefused(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{`"idempotency_key": "k",`, ``, "idempotency_key is missing"},
		{`"k"`, `"  "`, "idempotency_key is missing"},
		{`"k"`, `"k\r\nX: y"`, "printable ASCII"},
		{`"max_attempts": 4,`, ``, "max_attempts is missing"},
		{`: 4,`, `: 1001,`, "trace.json:2: max_attempts: 1001 is above the limit"},
		{`"max_attempts"`, `"format": 2, "max_attempts"`, "format: 2 is above"},
		{`2027-01-02T10:00:00Z`, `01/02/2027`, "captured_at: expected a date"},
		{`{"status": 200}`, `{}`, "responses[2]: give either"},
		{`{"status": 200}`, `{"status": 200, "error": "reset"}`, "responses[2]: give either"},
		{`"1"`, `"soon"`, "responses[1]: headers.Retry-After: expected seconds"},
		{`"1"`, `"NaN"`, "responses[1]: headers.Retry-After: expected seconds"},
		{`"1"`, `"1", "retry-after": "9"`, "twice"},
		{`: 4,`, `: 4, "deadline": 60,`, "deadline: expected a time"},
		{`: 4,`, `: 4, "deadline": "0s",`, "deadline: expected a time"},
		{`: 4,`, `: 4, "key_header": "X-Key: k",`, "key_header: expected the name"},
		{`200`, `"ada@example.com"`, "responses[2].status: holds what looks like an email address"},
	} {
		_, err := Parse("trace.json", []byte(strings.Replace(plainTrace, c.old, c.new, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.new, err, c.want)
		}
	}
}

func TestEvidence(t *testing.T) {
	sum, other := fmt.Sprintf("%x", sha256.Sum256([]byte(plainTrace))), strings.Repeat("0", 64)
	for _, c := range []struct{ record, contract, want string }{
		{record: sum + "  my trace.json\n"},
		{record: utf16(strings.ToUpper(sum) + " *my trace.json \r\n")},
		{record: sum},
		{record: "SHA256 (my trace.json) = " + sum},
		{record: other + "  a.json\n" + other + "  old/my trace.json\n" + sum + "  ./new/my trace.json\n"},
		{record: other + "  my trace.json\n", want: "has changed"},
		{record: sum + "  a.json\n" + other + "  my trace.json\n", want: "has changed"},
		{record: sum + "  a.json\n" + sum + "  b.json\n", want: "no sum is recorded"},
		{record: sum + "  my trace.json\n" + other + "  my trace.json\n", want: "different sums"},
		{record: "", want: "no SHA-256 sum"},
		{record: sum, contract: "2027-01-02"},
		{record: sum, contract: "2027-01-02 10:00:01", want: "before the contract date"},
	} {
		dir := filepath.Join(t.TempDir(), "new")
		_ = os.Mkdir(dir, 0o777)
		_ = os.WriteFile(filepath.Join(dir, "my trace.json"), []byte(plainTrace), 0o666)
		_ = os.WriteFile(filepath.Join(dir, "my trace.sha256"), []byte(c.record), 0o666)
		contract, _ := ParseDate(c.contract)
		_, err := Load(filepath.Join(dir, "my trace.json"), Evidence{ContractDate: contract})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func FuzzChecksum(f *testing.F) {
	f.Add([]byte("SHA256 (a.json) = " + strings.Repeat("a", 64) + "\n" + strings.Repeat("B", 64) + " *b.json"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if sum, err := recordedSum(data, "a.json"); err == nil && len(sum) != 64 {
			t.Errorf("the sum is %q", sum)
		}
	})
}
