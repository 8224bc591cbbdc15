//go:build unix

package child

import (
	"context"
	"os/exec"
	"syscall"
)

// Shell prepares a command line as a user typed it, for sh or, on Windows, cmd.exe.
func Shell(ctx context.Context, line string) *Cmd {
	return Command(ctx, "/bin/sh", "-c", line)
}

// A family is a process group. Its leader is a guard that waits on a pipe from this process and
// kills the group when the pipe closes, which covers the deaths that we cannot handle, like SIGKILL.
type family struct{ guard *exec.Cmd }

func (f *family) start(cmd *exec.Cmd) error {
	f.guard = exec.Command("/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0")
	f.guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := f.guard.StdinPipe(); err != nil {
		return err
	}
	if err := f.guard.Start(); err != nil {
		return err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: f.guard.Process.Pid}
	cmd.Cancel = func() error {
		f.kill()
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it may lead a group of its own, as timeout(1) does
		return nil
	}
	err := cmd.Start()
	if err != nil {
		f.end()
	}
	return err
}

func (f *family) kill() { _ = syscall.Kill(-f.guard.Process.Pid, syscall.SIGKILL) }

func (f *family) end() {
	if f.guard != nil && f.guard.ProcessState == nil { // once reaped, its number may be another's
		f.kill()
		_ = f.guard.Wait()
	}
}
