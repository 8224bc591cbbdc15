package retrycmd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/fencesim/fencesim/model/retry"
)

const (
	// overBudgetGrace is how long a program may go on once it is sure to be killed for its attempts.
	overBudgetGrace = 10 * time.Second
	hangNotice      = 3 * time.Second
)

// A trial serves one replay over HTTP, and times it.
type trial struct {
	partner *retry.Partner
	maxHang time.Duration
	notify  func(attempt int)
	stopped chan struct{}
	once    sync.Once

	mutex   sync.Mutex
	mark    time.Time // real time up to here is accounted for; zero before the first attempt
	hanging int       // the attempt that the program is waiting on, if any
}

func newTrial(partner *retry.Partner, maxHang time.Duration, notify func(int)) *trial {
	return &trial{partner: partner, maxHang: maxHang, notify: notify, stopped: make(chan struct{})}
}

// stop ends the trial. With a reason, the program has broken the time box.
func (t *trial) stop(reason string) {
	t.once.Do(func() {
		if reason != "" {
			t.partner.Stop(reason)
		}
		close(t.stopped)
	})
}

func (t *trial) finish(ended report) error {
	if ended.Broken != "" {
		return errors.New(ended.Broken)
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.account()
	t.partner.Fail(ended.Failure)
	return nil
}

// account books the real time since the mark. The caller holds the mutex.
func (t *trial) account() {
	if t.mark.IsZero() {
		return
	}
	now := time.Now()
	if t.hanging > 0 {
		t.partner.Hang(t.hanging, retry.Real, now.Sub(t.mark))
	} else {
		t.partner.Pass(now.Sub(t.mark))
	}
	t.mark, t.hanging = now, 0
}

// call makes an attempt. It does not return if the replay is over.
func (t *trial) call(request retry.Request, mayHang bool) retry.Answer {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.account()
	t.mark = time.Now()
	if request.Now.IsZero() {
		request.Now = t.mark
	}
	answer, ok := t.partner.Call(request)
	if !ok {
		t.stop("")
		panic(http.ErrAbortHandler)
	}
	if mayHang && answer.Error == retry.Timeout {
		t.hanging = answer.Attempt
	}
	if answer.Attempt == t.partner.Budget+1 {
		time.AfterFunc(overBudgetGrace, func() {
			t.partner.Stop("")
			t.stop("")
		})
	}
	return answer
}

func (t *trial) serveAttempt(w http.ResponseWriter, r *http.Request) {
	switch answer := t.call(retry.ReadRequest(r, time.Time{}), true); answer.Error {
	case retry.Timeout:
		t.hang(r, answer.Attempt)
		panic(http.ErrAbortHandler) // to return would be to answer 200
	case retry.Reset:
		if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_ = connection.(*net.TCPConn).SetLinger(0) // so that Close sends RST
			connection.Close()
		}
	default:
		for name, values := range answer.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(answer.Status)
		_, _ = w.Write([]byte(answer.Text()))
	}
}

// hang says nothing until the program gives the attempt up.
func (t *trial) hang(r *http.Request, attempt int) {
	ifStillWaiting := func(act func()) {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		if t.hanging == attempt {
			act()
		}
	}
	notice, limit := time.After(hangNotice), time.After(t.maxHang)
	for {
		select {
		case <-notice:
			if t.notify != nil {
				ifStillWaiting(func() { t.notify(attempt) })
			}
		case <-limit:
			ifStillWaiting(func() {
				t.account()
				t.stop(fmt.Sprintf("it waited %v for an answer that never came; give it a timeout, or raise --max-hang", t.maxHang))
			})
		case <-r.Context().Done():
			ifStillWaiting(t.account)
			return
		}
	}
}

func (t *trial) serveSleep(w http.ResponseWriter, r *http.Request) {
	ms, err := strconv.ParseFloat(r.FormValue("ms"), 64)
	if err != nil || math.IsNaN(ms) {
		http.Error(w, "expected ?ms=MILLISECONDS", http.StatusBadRequest)
		return
	}
	const most = 9e12 // milliseconds that a Duration holds
	t.partner.Sleep(time.Duration(math.Round(min(max(ms, -most), most) * float64(time.Millisecond))))
	w.WriteHeader(http.StatusNoContent)
}

// serveAdapter answers an attempt by a program whose calendar is frozen too, so nothing takes real time.
func (t *trial) serveAdapter(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	micros, _ := strconv.ParseInt(query.Get("now_us"), 10, 64)
	request := retry.ReadRequest(r, time.UnixMicro(micros))
	request.Key = query.Get("key")
	t.partner.UseClock(retry.Frozen)
	answer := t.call(request, false)
	result := map[string]any{"status": cmp.Or(answer.Status, retry.NoStatus), "headers": answer.Header(), "body": answer.Body}
	if answer.Body == nil {
		result["body"] = answer.Text()
	}
	if answer.Error != "" {
		result["error"] = answer.Error
	}
	_ = json.NewEncoder(w).Encode(result)
}
