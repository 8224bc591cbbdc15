package server

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
)

// Redis starts a Redis or Valkey server. Its URL is unix:// and the path of its socket.
func Redis(ctx context.Context) (*Server, error) {
	programs := installed("redis-server", "valkey-server")
	if len(programs) == 0 {
		return nil, fmt.Errorf("the Redis server %w: found no redis-server or valkey-server. Install it with `apt install redis-server`, "+
			"`brew install redis` or `conda install -c conda-forge redis-server`, or give the URL of a running server", ErrNotInstalled)
	}
	socket := func(folder string) string { return filepath.Join(folder, "socket") }
	return start(ctx, recipe{
		name:       "Redis",
		stopSignal: "KILL", // A script that never ends makes the server put off any gentler signal.
		command: func(folder string) []string {
			return []string{programs[0], "--port", "0", "--unixsocket", socket(folder), "--save", "", "--appendonly", "no", "--databases", "256", "--loglevel", "warning"}
		},
		ready: func(folder string) bool {
			conn, err := net.Dial("unix", socket(folder))
			if err == nil {
				conn.Close()
			}
			return err == nil
		},
		url: func(folder string) string { return (&url.URL{Scheme: "unix", Path: socket(folder)}).String() },
	})
}
