package retrycmd

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/fencesim/fencesim/model/retry"
)

// loop gives the source of a retry loop that waits in a given way, for the seconds in pause.
func loop(def, wait string) string {
	return def + `(key, call, sleep, budget):
    for n in range(budget):
        answer = call(key)
        if answer["status"] < 500 and answer["status"] != 429 or n == budget - 1:
            break
        pause = 0.2 * 2**n
        ` + wait + "\n"
}

func TestThePythonClockIsFrozenForEveryWayToWait(t *testing.T) {
	const (
		imports = "import asyncio, concurrent.futures as futures, email.utils, queue, subprocess, sys, threading, time\n"
		plain   = "def candidate_retry"
		async   = "async def candidate_retry"
		outer   = plain + "(*a):\n    "
		exact   = "frozen 3 600ms"
		late    = exact + " attempt-budget@4 key-drift@4 trace-exhausted@4 retried-final-status@4"
		local   = "left = time.mktime(email.utils.parsedate(answer['headers']['Retry-After'])) - time.time(); "
	)
	lateBy := func(clock string) string { return strings.Replace(late, "3 600ms", "4 "+clock, 1) }
	inner := loop("def inner", "time.sleep(pause)")
	for name, c := range map[string]struct{ source, responses, want string }{
		"asyncio.run":       {source: loop("async def inner", "await asyncio.sleep(pause)") + outer + "asyncio.run(inner(*a))", want: exact},
		"async def":         {source: strings.Replace(loop(async, "await sleep(pause * 1000)"), "call(key)", "await call(key)", 1), want: exact},
		"asyncio's timeout": {source: loop(async, "await asyncio.wait([asyncio.Future()], timeout=pause)"), want: exact},
		"an executor":       {source: loop(async, "await asyncio.to_thread(time.sleep, pause)"), want: exact},
		"an event":          {source: loop(plain, "threading.Event().wait(pause)"), want: exact},
		"a timer":           {source: loop(plain, "q = queue.Queue(); threading.Timer(pause, q.put, [1]).start(); q.get()"), want: exact},
		"a pool":            {source: inner + outer + "futures.ThreadPoolExecutor().submit(inner, *a).result(60)", want: exact},
		"sleeps that overlap": {want: exact,
			source: loop(plain, "t = threading.Thread(target=time.sleep, args=[pause]); t.start(); time.sleep(pause); t.join()")},
		"a thread that does the work": {source: inner + outer + "threading.Thread(target=inner, args=a).start()", want: exact},
		"a late timer that is quiet":  {source: inner + outer + "inner(*a); threading.Timer(60, print).start()", want: exact},
		"a late timer that calls":     {source: inner + outer + "inner(*a); threading.Timer(0.5, a[1], ['new']).start()", want: lateBy("1.1s")},
		"a late task that calls": {want: lateBy("1h0m0.6s"),
			source: inner + "async " + outer + "inner(*a); asyncio.get_running_loop().call_later(3600, a[1], 'new')"},
		"a thread that never rests": {want: exact + " inconclusive",
			source: inner + "def beat():\n    while True: time.sleep(1)\n" + outer + "inner(*a); threading.Thread(target=beat, daemon=True).start()"},
		"an event after the last attempt": {responses: "{status: 503}, {status: 503}, {status: 503}", want: "frozen 3 300ms slept-after-last-attempt@3",
			source: outer + "for _ in range(3): a[1](a[0]); threading.Event().wait(0.1)"},
		"a child process":       {source: inner + outer + "subprocess.run([sys.executable, '-S', '-c', ''], timeout=60); inner(*a)", want: exact},
		"a process left behind": {source: inner + outer + "inner(*a); subprocess.Popen(['sleep', '60'])", want: exact + " inconclusive"},
		"a fork":                {source: inner + outer + "import os; os.fork() or os._exit(0); os.wait(); inner(*a)", want: exact + " inconclusive"},
		"a deadlock":            {source: loop(plain, "threading.Event().wait()"), want: "frozen 1 0s time-box@1"},
		"a month":               {source: loop(plain, "sleep(30 * 86_400_000)"), want: "frozen 3 1440h0m0s past-deadline@2"},
		"a negative sleep":      {source: loop(plain, "time.sleep(-pause)"), want: "frozen 1 0s not-recovered@1"},
		"milliseconds":          {source: loop(plain, "sleep(int(answer['headers']['retry-after-ms']))"), want: "frozen 2 1.5s", responses: "{status: 429, headers: {Retry-After: 2, Retry-After-Ms: 1500}}, {status: 200}"},
		"local time":            {source: loop(plain, local+"time.sleep(max(left, pause))"), responses: dated, want: "frozen 2 200ms ignored-retry-after@2"},
		"local time, floor":     {source: loop(plain, local+"time.sleep(max(left, 10))"), responses: dated, want: "frozen 2 5h0m2s overslept-retry-after@2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := replay(t, traceOf(t, "k", cmp.Or(c.responses, recovers)), python(t, imports+c.source), time.Minute); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

// An event loop that waits on a real socket gets its answer before the clock moves, unless none is coming.
func TestAsyncPythonOverRealSockets(t *testing.T) {
	command := python(t, `
import asyncio, os, urllib.parse
async def candidate_retry(key, call, sleep, budget):
    for pause in (60, None):
        reader, writer = await asyncio.open_connection(*urllib.parse.urlsplit(os.environ["PARTNER_URL"]).netloc.split(":"))
        writer.write(f"POST / HTTP/1.0\r\nIdempotency-Key: {key}\r\n\r\n".encode())
        try:
            return await asyncio.wait_for(reader.read(), 30)
        except asyncio.TimeoutError:
            writer.close()
            await asyncio.sleep(pause)
`)
	if got := replay(t, traceOf(t, "k", "{error: timeout}, {status: 200}"), command, time.Minute); got != "frozen 2 1m30s" {
		t.Error(got)
	}
}

func TestPythonThatSpinsIsStopped(t *testing.T) {
	for _, spin := range []string{"while True: pass", "while True: sleep(1)"} {
		command := python(t, "def candidate_retry(key, call, sleep, budget):\n "+spin)
		command.MaxIdle = 100 * time.Millisecond
		v, err := retry.Replay(t.Context(), traceOf(t, "k", recovers), command, time.Minute)
		if err != nil || len(v.Kills) != 1 || !strings.Contains(v.Kills[0].Detail, "no call for 100ms") {
			t.Errorf("%s: %+v, %v", spin, v, err)
		}
	}
}

func TestTheHostsTimeZoneChangesNothing(t *testing.T) {
	for _, zone := range []string{"UTC", "America/New_York"} {
		t.Setenv("TZ", zone)
		command := python(t, "import time\n"+loop("def candidate_retry", "sleep(time.localtime().tm_gmtoff)"))
		if got := replay(t, traceOf(t, "k", "{status: 503}, {status: 200}"), command, time.Minute); got != "frozen 2 32.4s" {
			t.Errorf("in %s: %s", zone, got)
		}
	}
}
