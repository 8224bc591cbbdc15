// Package outdir writes the files that --out asks for.
package outdir

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"github.com/fencesim/fencesim/internal/input"
)

// Write renders a file and puts it in dir whole or not at all, so a full disk harms no earlier one.
func Write(dir, name string, render func(io.Writer) error) error {
	var content bytes.Buffer
	if err := render(&content); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return input.FileError(dir, err)
	}
	path := filepath.Join(dir, name)
	if err := replace(path, content.Bytes()); err != nil {
		return input.FileError(path, err)
	}
	return nil
}

// replace is not atomic.WriteFile because a new file must have the mode that the umask gives.
func replace(path string, content []byte) error {
	draft, err := os.OpenFile(filepath.Join(filepath.Dir(path), "."+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if earlier, err := os.Stat(path); err == nil {
		_ = draft.Chmod(earlier.Mode()) // some file systems have no modes
	}
	_, err = draft.Write(content)
	if err := cmp.Or(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return atomic.ReplaceFile(draft.Name(), path)
}

// Writable says why Write would fail in dir, as far as that can be known beforehand. It leaves nothing behind.
func Writable(dir string) error {
	existing := filepath.Clean(dir)
	for {
		_, err := os.Lstat(existing)
		if !errors.Is(err, fs.ErrNotExist) || existing == filepath.Dir(existing) {
			break
		}
		existing = filepath.Dir(existing)
	}
	trial, err := os.CreateTemp(existing, ".")
	if err != nil {
		return input.FileError(existing, err)
	}
	return cmp.Or(trial.Close(), os.Remove(trial.Name()))
}
