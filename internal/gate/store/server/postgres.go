package server

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// postgresSettings trade safety from crashes for speed, and keep the server from working on its own.
var postgresSettings = []string{
	"listen_addresses=",
	"fsync=off",
	"synchronous_commit=off",
	"full_page_writes=off",
	"wal_level=minimal",
	"max_wal_senders=0",
	"max_wal_size=64MB",
	"jit=off",
	"max_parallel_workers_per_gather=0",
	"max_connections=200",
	"shared_buffers=64MB",
	"dynamic_shared_memory_type=mmap", // Its files then lie in the server's folder, and go with it.
	"log_min_messages=fatal",
	"log_min_error_statement=panic",
	"log_checkpoints=off",
}

// initAndServe is a shell script. Its arguments are the folder of the programs, and the server's options.
const initAndServe = `
programs=$1
shift
"$programs/initdb" --pgdata=data --username=fencesim --auth=trust --encoding=UTF8 --no-locale --no-sync --wal-segsize=1 >/dev/null &&
	exec "$programs/postgres" -D data "$@"
`

// Postgres starts a PostgreSQL server. Its URL names the superuser and the database "postgres".
func Postgres(ctx context.Context) (*Server, error) {
	owner, err := unprivileged()
	if err != nil {
		return nil, err
	}
	programs, err := postgresPrograms(owner)
	if err != nil {
		return nil, err
	}
	return start(ctx, recipe{
		name:       "PostgreSQL",
		owner:      owner,
		stopSignal: "QUIT",
		command: func(folder string) []string {
			command := []string{"/bin/sh", "-c", initAndServe, "sh", programs, "-p", "5432", "-k", folder}
			for _, setting := range postgresSettings {
				command = append(command, "-c", setting)
			}
			return command
		},
		ready: postgresIsReady,
		url: func(folder string) string {
			// The port and sslmode are spelled out so that the user's PGPORT and PGSSLMODE do not apply.
			host := strings.ReplaceAll(url.QueryEscape(folder), "+", "%20")
			return "postgres:///postgres?user=fencesim&port=5432&sslmode=disable&host=" + host
		},
	})
}

// postgresPrograms returns the best folder that has both postgres and initdb, and that the owner can use.
func postgresPrograms(owner *account) (string, error) {
	var outOfReach string
	for _, program := range installed("postgres") {
		program, err := filepath.EvalSymlinks(program)
		folder := filepath.Dir(program)
		switch {
		case err != nil || !runnable(filepath.Join(folder, "initdb")):
		case owner.reaches(program):
			return folder, nil
		default:
			outOfReach = folder
		}
	}
	if outOfReach != "" {
		return "", fmt.Errorf("PostgreSQL refuses to run as root, and no other account can reach %s; "+
			"install it in a folder that all may enter, or run fencesim as another user", outOfReach)
	}
	return "", fmt.Errorf("the PostgreSQL server %w: found no postgres and initdb. Install it with `apt install postgresql`, "+
		"`brew install postgresql` or `conda install -c conda-forge postgresql`, or give the URL of a running server", ErrNotInstalled)
}

// postgresIsReady reads the status that the server keeps in its lock file, as pg_ctl does.
func postgresIsReady(folder string) bool {
	const statusLine = 7
	lock, _ := os.ReadFile(filepath.Join(folder, "data", "postmaster.pid"))
	lines := strings.Split(string(lock), "\n")
	return len(lines) > statusLine && strings.TrimSpace(lines[statusLine]) == "ready"
}
