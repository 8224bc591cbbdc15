// Package server starts throwaway PostgreSQL and Redis servers from the installed programs.
//
// Each server lives in a private temporary folder, listens only on a socket in that folder, and keeps
// nothing safe from a power cut. The server and its folder go when this process ends, however it ends.
package server

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	// startLimit is generous, because a busy machine is no reason to fail.
	startLimit = 2 * time.Minute
	pollEvery  = 5 * time.Millisecond
	// logName is the file, in a server's folder, that takes all that the server prints.
	logName = "log"
)

// A Server is a running throwaway server.
type Server struct {
	// URL connects to the server with every right, and with no password.
	URL string

	folder string
	// leash is a pipe to the server's keeper, which stops the server when the pipe closes.
	leash io.Closer
	// gone is closed once the server has ended and its folder is removed.
	gone chan struct{}
}

// Close stops the server, and returns once it and its folder are gone. It may be called again.
func (s *Server) Close() {
	s.leash.Close()
	<-s.gone
}

// A recipe says how to run one kind of server. Its functions are given the server's folder.
type recipe struct {
	name string
	// owner is the account that runs the server. Nil means that of this process.
	owner *account
	// stopSignal ends the server at once, with every process that it has started.
	stopSignal string
	command    func(folder string) []string
	ready      func(folder string) bool
	url        func(folder string) string
}

// start runs a server and waits until it is ready. The context only bounds that wait.
func start(ctx context.Context, r recipe) (*Server, error) {
	s, log, err := launch(r)
	if err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", r.name, err)
	}
	defer log.Close()

	ctx, cancel := context.WithTimeoutCause(ctx, startLimit, fmt.Errorf("%s was not ready after %s", r.name, startLimit))
	defer cancel()
	for !r.ready(s.folder) {
		select {
		case <-s.gone:
			return nil, fmt.Errorf("%s ended as soon as it was started. It said:\n%s", r.name, contents(log))
		case <-ctx.Done():
			s.Close()
			return nil, context.Cause(ctx)
		case <-time.After(pollEvery):
		}
	}
	s.URL = r.url(s.folder)
	return s, nil
}

// launch makes the folder and starts the server in it. The log stays readable after the folder is gone.
func launch(r recipe) (s *Server, log *os.File, err error) {
	folder, err := os.MkdirTemp(tempDir(r.owner), "fencesim-"+strings.ToLower(r.name)+"-")
	if err != nil {
		return nil, nil, err
	}
	log, err = os.Create(filepath.Join(folder, logName))
	if err == nil {
		s, err = keep(r, folder, log)
	}
	if err != nil {
		log.Close()
		os.RemoveAll(folder)
	}
	return s, log, err
}

// tempDir returns the usual folder for temporary files, unless a server could not work there.
func tempDir(owner *account) string {
	// The path of a socket has room for about 100 bytes, and ours add up to 50 to this folder's.
	const longest = 52
	dir := filepath.Clean(os.TempDir())
	// PostgreSQL reads a comma in the path as the start of a second one.
	if !filepath.IsAbs(dir) || len(dir) > longest || strings.Contains(dir, ",") || !owner.reaches(dir) {
		return "/tmp"
	}
	return dir
}

func contents(log *os.File) string {
	const most = 4 << 10
	text, _ := io.ReadAll(io.NewSectionReader(log, 0, most))
	return strings.TrimSpace(string(text))
}
