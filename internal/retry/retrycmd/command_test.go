package retrycmd

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/internal/retry/partner"
	"github.com/fencesim/fencesim/model/retry"
)

const (
	recovers = "{status: 504}, {status: 503}, {status: 200}"
	dated    = "{status: 503, headers: {Date: 'Sat, 02 Jan 2027 10:00:00 GMT', Retry-After: 'Sat, 02 Jan 2027 10:00:02 GMT'}}, {status: 200}"
	lost     = "{error: reset, charged: true}, {status: 200}"
	curl     = `curl -sS -H "Idempotency-Key: $IDEMPOTENCY_KEY" "$PARTNER_URL" `
)

func traceOf(t *testing.T, key, responses string) *retry.Trace {
	trace, err := retry.Parse("trace.yaml", fmt.Appendf(nil, "{idempotency_key: %q, max_attempts: 3, responses: [%s]}", key, responses))
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

// replay gives the clock, the calls, the time if it is exact, and the broken rules; or the error.
func replay(t *testing.T, trace *retry.Trace, command *Command, timeBox time.Duration) string {
	defer command.Close()
	v, err := retry.Replay(t.Context(), trace, command, timeBox)
	if err != nil {
		return err.Error()
	}
	text := fmt.Sprint(v.Clock, " ", v.Calls())
	if v.Clock == partner.Frozen {
		text += " " + v.Elapsed().String()
	}
	for _, kill := range v.Kills {
		text += fmt.Sprint(" ", kill.Rule, "@", kill.Attempt)
	}
	if v.Outcome == retry.Inconclusive {
		text += " inconclusive"
	}
	return text
}

func TestRealCurl(t *testing.T) {
	needs.Program(t, "curl")
	needs.Program(t, "sh")
	for _, c := range []struct{ name, responses, script, want string }{
		{"obeys a date", dated, curl + "--retry 2 -d a=1", "real 2"},
		{"times out", "{error: timeout}, {status: 200}", curl + "--retry 2 --max-time 1 -F a=1", "real 2"},
		{"does not retry a reset", "{error: reset}, {status: 200}", curl + "--retry 2", "real 1 not-recovered@1"},
		{"retries a 400", "{status: 400}, {status: 200}", curl + "--retry 2 --fail --retry-all-errors", "real 2 retried-final-status@2"},
		{"follows no redirect", "{status: 302, headers: {Location: /elsewhere}}", curl + "--location", "real 1"},
		{"draws new boundaries", recovers, "until " + curl + "-f -F a=1; do :; done", "real 3"},
		{"ignores a date", dated, "until " + curl + "-f; do :; done", "real 2 ignored-retry-after@2"},
		{"reads its body once", recovers, "echo a=1 | until " + curl + "-f -d @-; do :; done", "real 3 body-drift@2"},
		{"sleeps at the end", "{status: 200}", curl + "; sleep 1", "real 1 slept-after-last-attempt@1"},
		{"leaves a process that ends", "{status: 200}", curl + "; sleep 1 &", "real 1"},
		{"leaves a process that calls", "{status: 400}, {status: 200}", curl + "; (sleep 1; " + curl + ") &", "real 2 retried-final-status@2"},
		{"repeats a PUT", lost, `until curl -s -X PUT -d a=1 "$PARTNER_URL"; do :; done`, "real 2"},
		{"repeats a GET", lost, `until curl -s "$PARTNER_URL"; do :; done`, "real 2"},
		{"repeats a POST", lost, `until curl -s -d a=1 "$PARTNER_URL"; do :; done`, "real 2 key-drift@1 double-charge@2"},
		{"uses the frozen clock", recovers, "until " + curl + `-f; do curl "$SLEEP_URL?ms=60000"; done`, "frozen 3 2m0s"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if got := replay(t, traceOf(t, "k", c.responses), &Command{Argv: []string{"sh", "-c", c.script}}, time.Minute); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestCommandsThatNeverEnd(t *testing.T) {
	needs.Program(t, "curl")
	needs.Program(t, "sh")
	hangs := &Command{Argv: []string{"sh", "-c", curl}, MaxHang: 50 * time.Millisecond}
	if got := replay(t, traceOf(t, "k", "{error: timeout}"), hangs, time.Minute); got != "real 1 time-box@1" {
		t.Errorf("with no timeout: %s", got)
	}
	leaves := &Command{Argv: []string{"sh", "-c", curl + "; sleep 60 &"}, MaxIdle: 50 * time.Millisecond}
	if got := replay(t, traceOf(t, "k", "{status: 200}"), leaves, time.Minute); got != "real 1 inconclusive" {
		t.Errorf("with a process left behind: %s", got)
	}
	sleeps := &Command{Argv: []string{"sh", "-c", "sleep 60"}}
	if got := replay(t, traceOf(t, "k", recovers), sleeps, 50*time.Millisecond); got != "real 0 time-box@0" {
		t.Errorf("past the time box: %s", got)
	}
}

func TestNoProxyIsUsed(t *testing.T) {
	needs.Program(t, "curl")
	proxy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the proxy was called") }))
	defer proxy.Close()
	for _, name := range []string{"http_proxy", "HTTP_PROXY", "ALL_PROXY"} {
		t.Setenv(name, proxy.URL)
	}
	t.Setenv("no_proxy", "other.invalid")
	command := &Command{Argv: []string{"curl", "-H", "Idempotency-Key: {key}", "{url}"}}
	if got := replay(t, traceOf(t, "k", "{status: 200}"), command, time.Minute); got != "real 1" {
		t.Error(got)
	}
}

func TestAKeyStaysText(t *testing.T) {
	needs.Program(t, "curl")
	needs.Program(t, "sh")
	trace := traceOf(t, "$(echo x) {url}", "{status: 200}")
	for want, argv := range map[string][]string{
		"real 1":                       {"curl", "-d", "a=1", "-H", "Idempotency-Key: {key}", "{url}"},
		"use the variable IDEMPOTENCY": {"sh", "-ec", `curl -H "Idempotency-Key: {key}" {url}`},
	} {
		if got := replay(t, trace, &Command{Argv: argv}, time.Minute); !strings.Contains(got, want) || strings.Contains(got, "drift") {
			t.Errorf("%v: %s", argv, got)
		}
	}
}

func python(t *testing.T, source string) *Command {
	needs.Program(t, "python3")
	path := filepath.Join(t.TempDir(), "my patch.py")
	if err := os.WriteFile(path, []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	argv, err := Python(path)
	if err != nil {
		t.Fatal(err)
	}
	return &Command{Argv: argv}
}

func TestPython(t *testing.T) {
	const head = "def candidate_retry(key, call, sleep, budget):\n "
	for _, c := range []struct{ name, responses, source, want string }{
		{"ships", "", head + "for n in range(budget):\n  if call(key)['status'] < 500: return\n  sleep(200 << n)", "frozen 3 600ms"},
		{"sees errors as 599", "{error: timeout}, {error: reset}, {status: 200, body: {id: 7}}",
			head + "assert [call(key)['error'], call(key)['status'], call(key)['body']] == ['timeout', 599, {'id': 7}]", "frozen 3 0s"},
		{"sleeps by itself", "", "from time import sleep as nap\n" + head + "while call(key)['status'] >= 500: nap(3600)", "frozen 3 2h0m0s"},
		{"reads a date", "{status: 500}, " + dated, "import datetime as d, email.utils as e\n" + head +
			"call(key); sleep(250); date = e.parsedate_to_datetime(call(key)['headers']['retry-after'])\n " +
			"sleep((date - d.datetime.now(d.timezone.utc)).total_seconds() * 1000); call(key)", "frozen 3 2s"},
		{"has other names", "{status: 200}", "def candidate_retry(a, b, c, d): b(a)", "frozen 1 0s"},
		{"drops its key", "{status: 200}", head + "call(None)", "frozen 1 0s key-drift@1"},
		{"raises", "{status: 200}", head + "call(key)['id']", "frozen 1 0s failed-after-success@1"},
		{"never stops", "{status: 503}", head + "while True: call(key)", "frozen 103 0s trace-exhausted@2 attempt-budget@4"},
		{"is not there", "", "x = 1", "has no function candidate_retry; name yours as"},
		{"takes too little", "", "def candidate_retry(key): pass", "must take (key, call, sleep, budget)"},
		{"does not load", "", "import no_such_module", "cannot be loaded: ModuleNotFoundError"},
		{"does not parse", "", "def (", "not valid Python"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			got := replay(t, traceOf(t, "k", cmp.Or(c.responses, recovers)), python(t, c.source), time.Minute)
			if got != c.want && (strings.HasPrefix(c.want, "frozen") || !strings.Contains(got, c.want)) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestEachPythonRunStartsAfresh(t *testing.T) {
	command := python(t, `
tries = 0
def candidate_retry(key, call, sleep, budget):
    global tries
    while (status := call(key)["status"]) >= 500 or status == 429:
        tries += 1
        if tries == budget:
            return
        sleep(5000)
`)
	defer command.Close()
	found, err := retry.Explore(t.Context(), traceOf(t, "k", "{status: 200}"), command, retry.Search{Workers: 2})
	if err != nil || found.Outcome != retry.Ship || found.Sequences.Int64() != 731+3*102 {
		t.Errorf("%+v, %v", found, err)
	}
}
