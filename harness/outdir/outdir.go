// Package outdir writes the files that --out asks for.
package outdir

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"github.com/fencesim/fencesim/model/input"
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
	if err := atomic.WriteFile(path, &content); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return os.Chmod(path, 0o644)
}
