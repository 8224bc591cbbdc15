package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

const maxPathMiB = 8

// Serve listens on loopback, on any free port if port is 0, until the context ends.
// It calls ready with the page's address.
func (e *Explorer) Serve(ctx context.Context, port uint16, ready func(address string)) error {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return fmt.Errorf("%w; choose another with --port", err)
	}
	server := &http.Server{
		Handler:           localOnly(e.routes()),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	ready("http://" + listener.Addr().String() + "/")
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// localOnly refuses the pages of other sites. Host gives away one whose name was pointed at this
// machine, and Origin one that sends a request across. The port is free, for the sake of tunnels.
func localOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		origin := r.Header.Get("Origin")
		if !slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, host) || origin != "" && origin != "http://"+r.Host {
			http.Error(w, "The explorer answers only its own page, at 127.0.0.1 or localhost.", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

func (e *Explorer) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = reports.ExplorerPage(w, e.exploration()) // fails only if the browser has left
	})
	mux.Handle("POST /walk", e.question(e.walk))
	mux.Handle("POST /next", e.question(e.next))
	mux.Handle("POST /shortest", e.question(e.shortest))
	return mux
}

// question serves a request about a path. The reply is JSON, a line at a time, each sent as soon as it is known.
func (e *Explorer) question(answer func(context.Context, Trace, func(any)) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// Only once the body is read to its end does the server notice a browser that has moved on.
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPathMiB<<20))
		var p path
		if err != nil || json.Unmarshal(body, &p) != nil {
			http.Error(w, fmt.Sprintf("Expected a design and its steps, in at most %d MiB of JSON.", maxPathMiB), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/jsonl")
		send := func(reply any) {
			_ = json.NewEncoder(w).Encode(reply)
			_ = http.NewResponseController(w).Flush()
		}
		defer func() {
			if r.Context().Err() != nil { // the browser has left, or else the explorer is being stopped
				send(map[string]bool{"stopped": true})
			} else if err != nil {
				send(map[string]string{"error": err.Error()})
			}
		}()
		defer sim.Recover(&err)
		trace, err := e.trace(p)
		if err == nil {
			err = answer(r.Context(), trace, send)
		}
	}
}
