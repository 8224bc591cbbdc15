package gates_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/gate/command"
	"github.com/fencesim/fencesim/internal/gate/live"
)

const patience = time.Minute

// A mockStore holds each question of a gate until the test answers it.
type mockStore struct {
	net.Listener
	asked chan net.Conn
	open  atomic.Int32
}

func newMockStore(t *testing.T) *mockStore {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	store := &mockStore{Listener: listener, asked: make(chan net.Conn, 16)}
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			store.open.Add(1)
			go store.serve(connection)
		}
	}()
	return store
}

func (s *mockStore) serve(connection net.Conn) {
	defer s.open.Add(-1)
	defer connection.Close()
	for {
		if _, err := connection.Read(make([]byte, 1)); err != nil {
			return
		}
		s.asked <- connection
	}
}

// A helper is a running gate, spoken to line by line.
type helper struct {
	*testing.T
	input   io.Writer
	replies chan string
	store   *mockStore
}

// startHelper starts a gate, with a mock store unless that is the zero value.
func startHelper(t *testing.T, l language, file string, store *mockStore) *helper {
	folder := l.unpack(t)
	h := &helper{T: t, replies: make(chan string, 16), store: store}
	cmd := exec.CommandContext(t.Context(), l.program, file)
	cmd.Dir = folder
	cmd.Stderr = os.Stderr
	cmd.Env = append(command.Environment(new(live.Supply)), "TZ=UTC")
	if store.Listener != nil {
		cmd.Env = append(cmd.Env, "FENCESIM_STORE=redis", "FENCESIM_NOW=2100000000000", "REDIS_URL=redis://"+store.Addr().String())
	}
	h.input, _ = cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			h.replies <- strings.NewReplacer(`": `, `":`, `, "`, `,"`).Replace(lines.Text())
		}
	}()
	return h
}

func (h *helper) send(op string, call int) {
	extra := map[string]string{"open": `,"hash":"h"`, "label": `,"hash":"h","label":"yes"`}[op]
	fmt.Fprintf(h.input, `{"op":%q,"call":%d,"attempt":"a1","generation":1%s}`+"\n", op, call, extra)
}

// next resumes the calls that pause, until one asks the store or some other reply comes.
func (h *helper) next() (string, net.Conn) {
	for {
		select {
		case reply := <-h.replies:
			var parsed struct {
				Paused bool
				Call   int
			}
			if json.Unmarshal([]byte(reply), &parsed) != nil || !parsed.Paused {
				return reply, nil
			}
			h.send("resume", parsed.Call)
		case connection := <-h.store.asked:
			return "", connection
		case <-time.After(patience):
			h.Fatal("the gate neither replied nor asked its store")
		}
	}
}

func (h *helper) expect(op string, call int, part string) string {
	h.Helper()
	h.send(op, call)
	reply, _ := h.next()
	if !strings.Contains(reply, part) || strings.Contains(reply, `"gap"`) || strings.Contains(reply, `"error"`) {
		h.Fatalf("%s got the reply %q, want %s", op, reply, part)
	}
	return reply
}

func (h *helper) advance(span time.Duration) {
	fmt.Fprintf(h.input, `{"op":"advance","ms":%d}`+"\n", span.Milliseconds())
	h.next()
}

// hold starts a label, and returns the connection on which it waits.
func (h *helper) hold(call int) net.Conn {
	h.Helper()
	h.send("label", call)
	reply, connection := h.next()
	if connection == nil {
		h.Fatalf("the label replied %s before its store had answered", reply)
	}
	return connection
}

// refuseUntilAbandoned refuses every question, and ignores the replies of calls, until the abandon is answered.
func (h *helper) refuseUntilAbandoned() {
	for {
		select {
		case reply := <-h.replies:
			if !strings.Contains(reply, `"call":4`) {
				return
			}
		case connection := <-h.store.asked:
			fmt.Fprint(connection, "n")
		case <-time.After(patience):
			h.Fatal("the abandoned call never ended")
		}
	}
}

func TestHelpersWithAStore(t *testing.T) {
	for file, l := range map[string]language{"store_threads.py": languages[0], "store_loop.py": languages[0], "store_loop.mjs": languages[1]} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			h := startHelper(t, l, file, newMockStore(t))
			h.expect("reset", 0, `"overlap"`)
			empty := h.expect("dump", 0, "state")

			// A call that waits for the store holds up no other.
			held := h.hold(1)
			h.expect("seal", 2, `{"auths":0,"call":2}`)
			fmt.Fprint(held, "y")
			if reply, _ := h.next(); reply != `{"result":"reject","call":1}` {
				t.Fatalf("the label replied %q", reply)
			}
			h.expect("dump", 0, empty)

			for _, op := range []string{"restart", "reset"} {
				h.expect("open", 3, `"call":3`)
				h.expect("dump", 0, "in a field")
				h.expect("dump", 0, "in a module")
				// The label would try again for ever, if it were not abandoned.
				held = h.hold(4)
				h.send("abandon", 0)
				fmt.Fprint(held, "n")
				h.refuseUntilAbandoned()
				h.expect(op, 0, "{")
				h.expect("dump", 0, empty)
			}

			for range 50 {
				h.expect("reset", 0, "can")
			}
			for deadline := time.Now().Add(patience); h.store.open.Load() > 1; time.Sleep(10 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("%d connections are still open", h.store.open.Load())
				}
			}
		})
	}
}

// A call that was taken to sleep would be left alone until its timeout, however soon its store could answer.
func TestATimeoutRacesAStatement(t *testing.T) {
	h := startHelper(t, languages[1], "store_early.mjs", newMockStore(t))
	for ms, want := range map[int]string{29_999: `"reject"`, 30_000: `"duplicate"`} {
		h.expect("reset", 0, "can")
		held := h.hold(1)
		if reply := h.expect("settle", 0, "{"); strings.Contains(reply, "blocked") {
			t.Fatalf("the label replied %s while its store had it", reply)
		}
		h.advance(time.Duration(ms) * time.Millisecond)
		h.send("overdue", 1)
		if strings.Contains(<-h.replies, `"paused":true`) {
			h.send("resume", 1)
		} else {
			fmt.Fprint(held, "y")
		}
		if reply, _ := h.next(); !strings.Contains(reply, want) {
			t.Errorf("after %d ms the label replied %s, want %s", ms, reply, want)
		}
	}
}
