package retrycmd

import (
	"cmp"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/retry/incident"
	"github.com/fencesim/fencesim/internal/retry/partner"
)

const (
	// ownPath starts the partner's own calls. A request to any other path is an attempt.
	ownPath   = "/.fencesim/"
	sleepPath = ownPath + "sleep"
)

// ServeHTTP answers a program's attempts and sleeps, and all else that the Python adapter has to say.
func (p *process) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	server := p.trial.Load()
	verb, isOwn := strings.CutPrefix(r.URL.Path, ownPath)
	if !isOwn {
		server.ServeHTTP(w, r)
		return
	}
	if micros, err := strconv.ParseInt(r.URL.Query().Get("now_us"), 10, 64); err == nil {
		server.SetCalendar(time.UnixMicro(micros))
	}
	switch verb {
	case "sleep":
		serveSleep(server, w, r)
	case "begin":
		server.UseClock(partner.Frozen)
	case "call":
		serveCall(server, w, r)
	case "return":
		server.Book()
		server.Return(message(r))
	case "stuck":
		server.End("it waits for something that nothing will ever do, with no timeout")
	case "restless":
		server.Miss("a thread or a task of the candidate was still waking up long after the function returned, and may yet call; end it first")
	case "process":
		server.Miss("the function forked or left a process running, which is not on the frozen clock; run it as a command")
	case "done":
		p.serveDone(w, r)
	default:
		http.NotFound(w, r)
	}
}

func message(r *http.Request) string {
	body, _ := io.ReadAll(io.LimitReader(r.Body, 1<<20))
	return string(body)
}

func milliseconds(text string) (d time.Duration, ok bool) {
	const most = 9e12 // that a Duration holds
	ms, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(ms) {
		return 0, false
	}
	return time.Duration(math.Round(min(max(ms, -most), most) * float64(time.Millisecond))), true
}

func serveSleep(server *partner.Server, w http.ResponseWriter, r *http.Request) {
	d, ok := milliseconds(r.FormValue("ms"))
	if !ok {
		http.Error(w, "expected ?ms=MILLISECONDS", http.StatusBadRequest)
		return
	}
	if watched, _ := milliseconds(r.FormValue("network_ms")); watched > 0 {
		// An event loop watched its sockets for the first part of this wait, perhaps for our answer.
		server.Skip(watched)
		server.Pass(partner.Frozen, d)
	} else {
		server.Sleep(d)
	}
	w.WriteHeader(http.StatusNoContent)
}

// serveCall answers the adapter's call(key) at once and as JSON, so that not even a timeout takes real time.
func serveCall(server *partner.Server, w http.ResponseWriter, r *http.Request) {
	answer, ok := server.Attempt(partner.Request{Key: r.URL.Query().Get("key"), Body: partner.ReadBody(r)})
	if !ok {
		panic(http.ErrAbortHandler)
	}
	result := map[string]any{"status": cmp.Or(answer.Status, incident.NoStatus), "headers": answer.Header(), "body": answer.Body}
	if answer.Body == nil {
		result["body"] = answer.Text()
	}
	if answer.Error != "" {
		result["error"] = answer.Error
	}
	_ = json.NewEncoder(w).Encode(result)
}

// serveDone ends the adapter's run. The answer is the time zone of another run, and starts it.
func (p *process) serveDone(w http.ResponseWriter, r *http.Request) {
	select {
	case p.done <- message(r):
	default:
	}
	select {
	case zone := <-p.again:
		_, _ = io.WriteString(w, zone)
	case <-r.Context().Done():
	}
}
