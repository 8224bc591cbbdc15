//go:build unix

package outdir_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/fencesim/fencesim/internal/outdir"
)

func write(dir, text string) error {
	return outdir.Write(dir, "a", func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func TestAFileIsNoMoreReadableThanItsOwnerAllows(t *testing.T) {
	dir := t.TempDir()
	defer syscall.Umask(syscall.Umask(0))
	for _, umask := range []int{0o027, 0} { // the second write keeps the mode of the first
		syscall.Umask(umask)
		if err := write(dir, "x"); err != nil {
			t.Fatal(err)
		}
		if info, _ := os.Stat(filepath.Join(dir, "a")); info.Mode() != fs.FileMode(0o640) {
			t.Errorf("under umask %03o the mode is %v", umask, info.Mode())
		}
	}
}

func TestAFailedWriteLeavesOnlyTheEarlierFile(t *testing.T) {
	dir := t.TempDir()
	var limit syscall.Rlimit
	if err := write(dir, "earlier"); err != nil || syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit) != nil {
		t.Fatal("cannot set up:", err)
	}
	_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 2, Max: limit.Max})
	err := write(dir, "later")
	_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)

	entries, _ := os.ReadDir(dir)
	if content, _ := os.ReadFile(filepath.Join(dir, "a")); err == nil || len(entries) != 1 || string(content) != "earlier" {
		t.Errorf("the error is %v, the folder holds %v, and the file %q", err, entries, content)
	}
}
