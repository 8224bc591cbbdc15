//go:build unix

package server

import (
	"os"
	"os/exec"
	"syscall"
)

// keeper is the shell script that is the server's parent. It stops the server when its own standard
// input closes, and then removes the folder. The kernel closes that pipe when this process dies, so
// even SIGKILL leaves nothing behind. The signal is repeated because a server that is still starting
// ignores it.
const keeper = `
folder=$1 signal=$2
shift 2
trap '' HUP INT TERM
exec 3<&0
"$@" 3<&- &
server=$!
{
	read -r _ <&3
	while kill -s "$signal" "$server"; do sleep 0.1; done
} 2>/dev/null &
watcher=$!
wait "$server"
kill -s KILL "$watcher"
cd / && rm -rf -- "$folder"
`

// keep starts a server under a keeper.
func keep(r recipe, folder string, log *os.File) (*Server, error) {
	cmd := exec.Command("/bin/sh", append([]string{"-c", keeper, "fencesim-keeper", folder, r.stopSignal}, r.command(folder)...)...)
	cmd.Dir = folder
	cmd.Stdout = log
	cmd.Stderr = log
	// A user's PGPORT, PGDATA or locale must not reach the server.
	cmd.Env = []string{"LC_ALL=C", "PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	for _, name := range []string{"TZ", "LD_LIBRARY_PATH"} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	// In a group of its own, the keeper outlives a signal that is sent to this process's group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if r.owner != nil {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(r.owner.uid), Gid: uint32(r.owner.gid)}
		if err := os.Chown(folder, r.owner.uid, r.owner.gid); err != nil {
			return nil, err
		}
	}
	leash, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &Server{folder: folder, leash: leash, gone: make(chan struct{})}
	go func() {
		defer close(s.gone)
		_ = cmd.Wait() // The log says more than the keeper's status.
	}()
	return s, nil
}
