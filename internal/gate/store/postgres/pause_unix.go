//go:build unix

package postgres

import (
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

// servesDatabase says whether a process of this machine is the server's side of a connection to a
// database of ours, and may be signalled. A server in a container or elsewhere has numbers of its
// own, so the proof is the database's random name in the title of the process.
func servesDatabase(pid uint32, name string) bool {
	number := strconv.Itoa(int(pid))
	var title []byte
	if runtime.GOOS == "linux" {
		title, _ = os.ReadFile("/proc/" + number + "/cmdline")
	} else {
		title, _ = exec.Command("ps", "-o", "command=", "-p", number).Output()
	}
	return strings.HasPrefix(string(title), "postgres") && strings.Contains(string(title), name) && syscall.Kill(int(pid), 0) == nil
}

func pause(pid uint32, paused bool) error {
	if paused {
		return syscall.Kill(int(pid), syscall.SIGSTOP)
	}
	return syscall.Kill(int(pid), syscall.SIGCONT)
}
