//go:build unix

package server

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

var starters = map[string]func(context.Context) (*Server, error){"postgres": Postgres, "redis": Redis}

func started(t *testing.T, kind string) *Server {
	t.Helper()
	s, err := starters[kind](t.Context())
	if errors.Is(err, ErrNotInstalled) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestPostgresIsPrivateAndGoesWithItsConnections(t *testing.T) {
	t.Setenv("PGPORT", "1")
	t.Setenv("TMPDIR", t.TempDir()) // This is too long for a socket, and closed to other accounts.
	s := started(t, "postgres")
	conn, err := pgx.Connect(t.Context(), s.URL)
	if err != nil {
		t.Fatal(err)
	}
	var addresses string
	if err := conn.QueryRow(t.Context(), "SHOW listen_addresses").Scan(&addresses); err != nil || addresses != "" {
		t.Errorf("it listens on %q (%v)", addresses, err)
	}
	if info, err := os.Stat(s.folder); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("its folder is not private: %v, %v", info, err)
	}
	s.Close()
	if conn.Ping(t.Context()) == nil || exists(s.folder) {
		t.Error("the server or its folder outlived Close")
	}
}

// TestHolder is the process that TestNothingOutlivesAKilledProcess kills.
func TestHolder(t *testing.T) {
	if os.Getenv("FENCESIM_TEST_HOLDER") == "" {
		t.Skip("it only serves another test")
	}
	fmt.Println(started(t, "redis").folder)
	time.Sleep(time.Minute)
}

func TestNothingOutlivesAKilledProcess(t *testing.T) {
	started(t, "redis").Close()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		holder := exec.Command(os.Args[0], "-test.run=^TestHolder$")
		holder.Env = append(os.Environ(), "FENCESIM_TEST_HOLDER=1")
		holder.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		out, _ := holder.StdoutPipe()
		if err := holder.Start(); err != nil {
			t.Fatal(err)
		}
		line, _ := bufio.NewReader(out).ReadString('\n')
		folder := strings.TrimSpace(line)
		conn, dialErr := net.Dial("unix", filepath.Join(folder, "socket"))
		killErr := syscall.Kill(-holder.Process.Pid, signal)
		_ = holder.Wait()
		if err := errors.Join(dialErr, killErr); err != nil {
			t.Fatal(err)
		}

		deadline := time.Now().Add(30 * time.Second)
		_ = conn.SetDeadline(deadline)
		if _, err := conn.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("the server outlived %v", signal)
		}
		for exists(folder) {
			if time.Now().After(deadline) {
				t.Fatalf("%s outlived %v", folder, signal)
			}
			time.Sleep(pollEvery)
		}
	}
}

// onlyIn makes one folder the only place where programs are looked for.
func onlyIn(t *testing.T, folder string) {
	usual := offPath
	t.Cleanup(func() { offPath = usual })
	offPath = nil
	t.Setenv("PATH", folder)
	t.Setenv("CONDA_PREFIX", "")
}

func install(t *testing.T, path, script string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755)); err != nil {
		t.Fatal(err)
	}
}

func TestAMissingProgramSaysWhatToInstall(t *testing.T) {
	onlyIn(t, t.TempDir())
	for kind, start := range starters {
		_, err := start(t.Context())
		if !errors.Is(err, ErrNotInstalled) || !strings.Contains(err.Error(), "apt install "+kind) {
			t.Errorf("%s: %v", kind, err)
		}
	}
}

func TestAServerThatEndsIsQuoted(t *testing.T) {
	folder := t.TempDir()
	onlyIn(t, folder)
	install(t, filepath.Join(folder, "valkey-server"), "echo out of memory; exit 1")
	if _, err := Redis(t.Context()); err == nil || !strings.Contains(err.Error(), "It said:\nout of memory") {
		t.Errorf("got %v", err)
	}
}

func TestTheNewestWholeInstallationIsChosen(t *testing.T) {
	t.Chdir(t.TempDir())
	onlyIn(t, "")
	root, _ := os.Getwd()
	offPath = []string{filepath.Join(root, "*")}
	for _, path := range []string{"9/postgres", "9/initdb", "15/postgres", "15/initdb", "16/postgres"} {
		install(t, path, "")
	}
	if folder, err := postgresPrograms(nil); filepath.Base(folder) != "15" {
		t.Errorf("chose %q (%v)", folder, err)
	}
}
