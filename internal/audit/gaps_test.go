package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mholt/archives"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
)

// good passes, and bad holds a late accept on another attempt.
var (
	good = open + seal + lateYes
	bad  = strings.ReplaceAll(open+seal+lateAuth, `"17"`, `"18"`)
)

// outcomeOf audits files with these contents, and gives the verdict with its reason, or the error.
func outcomeOf(t *testing.T, auditor Auditor, logs ...string) string {
	t.Helper()
	dir := t.TempDir()
	var paths []string
	for i, log := range logs {
		paths = append(paths, filepath.Join(dir, fmt.Sprint("log", i+1)))
		if err := os.WriteFile(paths[i], []byte(log), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	auditor.MaxDelay = maxTolerance
	result, err := auditor.Audit(t.Context(), paths)
	outcome := fmt.Sprintf("%s: %s", result.Verdict, result.Reason)
	if err != nil {
		outcome = "error: " + err.Error()
	}
	return strings.ReplaceAll(outcome, dir+string(filepath.Separator), "")
}

// expect audits a log as a file and as a stream. In want, "..." stands for any text.
func expect(t *testing.T, auditor Auditor, log, want string) {
	t.Helper()
	pattern := regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, ".*"))
	for _, auditor.Follow = range []bool{false, true} {
		if got := outcomeOf(t, auditor, log); !pattern.MatchString(got) {
			t.Errorf("with follow %v, on\n%.900s\n got %s\nwant %s", auditor.Follow, log, got, want)
		}
	}
}

const (
	named = `"attempt":"18","generation":3,"time":"2027-01-02T10:00:02Z"`
	yesOn = `{"op":"label","label":"yes",` + named
)

func TestLinesThatMayBeCallsPreventAPass(t *testing.T) {
	for line, want := range map[string]string{
		`{"op":"sealed",` + named + `}`:                      `inconclusive: log1:4: ...its "op" is "sealed"; if that means "op": "seal"`,
		`{"event":"seal",` + named + `}`:                     `inconclusive: log1:4: ...its "event" is "seal"`,
		`{"verb":"seal",` + named + `}`:                      `inconclusive: log1:4: ...its "verb" is "seal"`,
		`{"op":null,` + named + `}`:                          `inconclusive: log1:4: ...it has no op`,
		`{"op":"restart","node":"db",` + named + `}`:         `inconclusive: log1:4: `,
		`{"op":"read","attemptId":1,"generationId":1}`:       `inconclusive: log1:4: `,
		`{"op":"close","job":{` + named + `}}`:               `inconclusive: log1:4: `,
		`INFO sealed attempt job-18 generation 3`:            `inconclusive: log1:4: ...no JSON object`,
		`  "op": "seal",`:                                    `inconclusive: log1:4: ...part of a call`,
		"\x00\x00\x00":                                       `inconclusive: log1:4: ...binary`,
		yesOn + `,"outcome":"accept"}`:                       `inconclusive: log1:4: the label has no "result", but its "outcome" is "accept"`,
		yesOn + `,"result":null,"status":"ok"}`:              `inconclusive: ...its "status" is "ok"`,
		yesOn + `,"gate":{"took":true}}`:                     `inconclusive: ...its "gate.took" is "true"`,
		yesOn + `,"msg":"label accepted"}`:                   `inconclusive: ...its "msg"`,
		`{"op":"seal",` + named + `,"auth_count":2}`:         `inconclusive: log1:4: the seal has no "auths", but its "auth_count" is "2"`,
		`op=seal attempt=18 generation=3`:                    `error: log1:4: ...--map`,
		`{'op': 'seal', 'attempt': 18, 'generation': 3}`:     `error: log1:4: ...--map`,
		`[{"op":"seal",` + named + `}]`:                      `error: log1:4: ...--map`,
		`{"fields":{"op":"seal",` + named + `}}`:             `error: log1:4: ...--map '.fields // .'`,
		fmt.Sprintf(`{"log":%q,"stream":"stdout"}`, lateYes): `error: log1:4: ...--map '.log // .'`,
	} {
		expect(t, Auditor{}, good+line+"\n", want)
		if strings.HasPrefix(want, "inconclusive") {
			expect(t, Auditor{}, line+"\n"+strings.ReplaceAll(bad, `"18"`, `"19"`), "violated")
		}
	}
}

func TestOrdinaryLinesDoNot(t *testing.T) {
	for _, line := range []string{
		`{"level":"warn","msg":"retrying","attempt":2}`,
		`{"op":"gc","generation":2}`,
		`{"msg":"idle","attempt":null,"generation":null}`,
		"\x1b[32mINFO\x1b[0m\tan attempt at report generation failed in caf\xe9",
		`{main} started`,
		`op=read file=/etc/hosts`,
		`Jan 2 host: {"op":"gc"}`,
		yesOn + `}`,
		yesOn + `,"level":"warn","msg":"no answer","status":"timeout","timed_out":true,"error":"connection rejected","truth":true}`,
		yesOn + `,"unknown":true,"outcome":"accept"}`,
		`{"op":"seal",` + named + `,"level":"info","pid":7}`,
	} {
		expect(t, Auditor{}, good+line+"\n", "holds")
	}
}

func TestTheSuggestedIgnoreGivesThePass(t *testing.T) {
	for _, line := range []string{
		`{"op":"heartbeat",` + named + `}`,
		`{"msg":"asked the model (try 2), won't wait",` + named + `}`,
		`{` + named + `}`,
		`10:00:02 INFO retrying attempt=18 generation=3`,
		yesOn + `,"sampled":true}`,
	} {
		log := good + line + "\n"
		hint := regexp.MustCompile(`^inconclusive.*--ignore '([^',"]*)'$`).FindStringSubmatch(outcomeOf(t, Auditor{}, log))
		if hint == nil {
			t.Errorf("no hint for %s", line)
			continue
		}
		expect(t, Auditor{Options: Options{Ignore: hint[1:]}}, log, "holds")
	}
}

func TestIgnoreHidesNothingElse(t *testing.T) {
	ignoring := func(patterns ...string) Auditor { return Auditor{Options: Options{Ignore: patterns}} }
	expect(t, ignoring("*", "label", "attempt=18"), good+bad, "violated")
	expect(t, ignoring("*"), good+yesOn+`,"outcome":"accept"}`, "inconclusive")
	expect(t, ignoring("heartbeat", "op="), good+`{"op":"sealed",`+named+`}`, "inconclusive")
}

func TestAnUnknownLineInventsNoViolation(t *testing.T) {
	// Without its seal, the rejection of the yes would be wrong.
	later := strings.ReplaceAll(strings.ReplaceAll(good, `"17"`, `"19"`), "2027", "2030")
	expect(t, Auditor{}, strings.Replace(good, `"seal"`, `"sealed"`, 1)+later, "inconclusive")
}

func TestAFileWithNoCallPreventsAPass(t *testing.T) {
	for _, other := range []string{"", "\n", "starting up\n", "op,attempt,generation\nseal,18,3\n"} {
		if got := outcomeOf(t, Auditor{}, good, other); !strings.HasPrefix(got, "inconclusive: log2: no line was understood") {
			t.Errorf("%q: got %s", other, got)
		}
	}
}

func compressed(t *testing.T, format archives.Compression, log string) string {
	var data strings.Builder
	writer, err := format.OpenWriter(&data)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = writer.Write([]byte(log))
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

func TestCompressedLogs(t *testing.T) {
	for _, format := range []archives.Compression{archives.Gz{}, archives.Bz2{}, archives.Xz{}, archives.Zstd{}} {
		t.Run(format.Extension(), func(t *testing.T) {
			whole := compressed(t, format, good)
			old := compressed(t, format, bad)
			expect(t, Auditor{}, whole, "holds")
			expect(t, Auditor{}, whole+old, "violated")
			expect(t, Auditor{}, good+old, "inconclusive")
			for _, logs := range [][]string{{good, old}, {whole[:len(whole)/2], bad}} {
				if got := outcomeOf(t, Auditor{}, logs...); !strings.HasPrefix(got, "violated") {
					t.Errorf("two files: got %s", got)
				}
			}
			// A cut between the two parts leaves a whole file.
			for size := 1; size < len(whole+old); size++ {
				summary, err := Read(Options{}, Source{"log", textOf(t.Context(), strings.NewReader((whole + old)[:size]))})
				if size != len(whole) && (err != nil || summary.Gaps == nil) {
					t.Errorf("cut at %d of %d+%d: got no gap, and %v", size, len(whole), len(old), err)
				}
			}
		})
	}
}

func TestMappings(t *testing.T) {
	recipe, err := os.ReadFile("../../examples/audit/other-names.jq")
	if err != nil {
		t.Fatal(err)
	}
	const (
		closed = `{"ts":1798884002,"event":"try_closed","job":{"id":9007199254740993,"try":1},"approvals":1}` + "\n"
		answer = `{"ts":1798884003,"event":"verdict","job":{"id":9007199254740993,"try":1},"answer":"yes","stored":false}` + "\n"
		logfmt = `if type == "string" then [scan("(\\w+)=(\\S+)") | {key: .[0], value: .[1]}] | from_entries end`
		words  = `split(" ") | {op: .[0], attempt: 1, generation: (.[1] | tonumber), label: "yes", result: .[2]}`
	)
	stored := strings.Replace(answer, "false", "true", 1)
	for _, c := range []struct{ program, log, want string }{
		{string(recipe), closed + "plain text\n{\"msg\":\"hi\"}\n" + answer, "holds"},
		{string(recipe), closed + answer + "plain text\n" + stored, "violated"},
		{string(recipe), closed + answer + strings.Replace(stored, "993", "992", 1), "holds"},
		{string(recipe), closed + answer + `{"event":"verdict","job":7}`, "inconclusive: log1:3: the mapping fails"},
		{string(recipe), closed + answer + "host: " + stored, "inconclusive: log1:3: the mapping fails"},
		{string(recipe), closed + answer + strings.Replace(closed, "try_closed", "try_ended", 1), "inconclusive: log1:3: the line names"},
		{string(recipe), closed + answer + bad, "inconclusive: log1:3: ...the mapping gives no call"},
		{`select(.attempt == "17")`, good + bad, "inconclusive: log1:4: ...the mapping gives no call"},
		{`if .attempt == "18" then halt end`, good + bad, "inconclusive: log1:4: the mapping fails"},
		{`repeat(1)`, open, "inconclusive: log1:1: ...more values than the limit"},
		{`.log // .`, good + `{"log":"{\"op\":\"la"}`, "inconclusive: log1:4: ...broken JSON"},
		{logfmt, "op=seal attempt=1 generation=1 auths=0\nhello\nop=label attempt=1 generation=1 label=yes result=accept", "violated"},
		{words, "seal 1\nlabel 1 reject", "holds"},
		{words, "seal 1\nlabel 1 reject\nlabel one accept", "inconclusive: log1:3: the mapping fails"},
		{words, "label one accept\nseal 1\nlabel 1 reject", "inconclusive: log1:1: the mapping fails"},
		{`.[] + {attempt: 1, generation: 1}`, `[{"op":"seal","auths":1}, {"op":"label","label":"yes","result":"accept"}]`, "violated"},
	} {
		expect(t, Auditor{Map: c.program}, c.log, c.want)
	}
	expect(t, Auditor{Map: `select(.attempt == "17")`, Options: Options{Ignore: []string{"attempt=18"}}}, good+bad, "holds")
}

func TestEveryBrokenPropertyHasAFinding(t *testing.T) {
	var log strings.Builder
	for attempt := range 12 {
		reopened := seal + `{"op":"read","attempt":"17","generation":3,"status":"open","auths":0,"time":"2027-01-02T10:00:09Z"}` + "\n"
		log.WriteString(strings.ReplaceAll(reopened, `"17"`, fmt.Sprint(attempt)))
	}
	findings := mustRead(t, Options{Show: 10}, log.String()+bad).Result().Audit.Findings
	gains := func(b reports.FindingBreach) bool { return b.Property == fence.SealedAuthCountUnchanged }
	if len(findings) != 11 || !slices.ContainsFunc(findings[10].Breaches, gains) {
		t.Errorf("got %+v", findings)
	}
}

func TestIDsAreCaseSensitive(t *testing.T) {
	expect(t, Auditor{}, strings.ReplaceAll(good, `"17"`, `"job"`)+strings.ReplaceAll(lateAuth, `"17"`, `"JOB"`), "holds")
}
