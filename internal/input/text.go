// Package input reads the files that people write, and says where and why one is wrong.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text turns UTF-8 or UTF-16 with a byte order mark into plain UTF-8.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// UTF8 is Text for the bytes of a whole file.
func UTF8(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // a decoder replaces what it cannot read
	return text
}

// ReadFile returns the bytes of a file, and refuses one of more than limit MiB.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, FileError(path, err)
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%s: the file is larger than the limit of %d MiB", path, limit)
	if info, err := file.Stat(); err == nil && info.Size() > limit<<20 {
		return nil, tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(file, limit<<20+1))
	if err != nil {
		return nil, FileError(path, err)
	}
	if int64(len(data)) > limit<<20 {
		return nil, tooLarge // a pipe has no size
	}
	return data, nil
}

// Open opens a file or, for the path "-", standard input. It gives the name that messages call it by.
func Open(path string) (name string, stream io.ReadCloser, err error) {
	if path == "-" {
		return "standard input", io.NopCloser(os.Stdin), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return path, nil, FileError(path, err)
	}
	return path, file, nil
}

// StdinOnce refuses paths that name standard input twice.
func StdinOnce(paths []string) error {
	if i := slices.Index(paths, "-"); i >= 0 && slices.Contains(paths[i+1:], "-") {
		return errors.New("standard input can be read only once")
	}
	return nil
}

// FileError words an error of the file system as "path: cause".
func FileError(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
