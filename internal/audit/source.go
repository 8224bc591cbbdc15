package audit

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/mholt/archives"
)

// A Source is a log, with the name by which messages call it.
type Source struct {
	Name string
	io.Reader
}

// errStopped is wrapped by whatever ends the reading early. The audit then reports on the lines so far, and cannot pass.
var errStopped = errors.New("the log was not read to its end")

// errDamaged is wrapped by the error of a compressed log that cannot be unpacked to its end.
var errDamaged = errors.New("the compressed data is damaged or cut off")

func stoppedBy(ctx context.Context) error {
	return fmt.Errorf("%w: %w", errStopped, context.Cause(ctx))
}

// A logText is the text of a file or stream, which may be compressed.
type logText struct {
	*io.PipeReader
	start func()
}

// textOf unpacks in a goroutine of its own, so that a read ends with the context even while the stream
// is silent. That starts at the first read, so that only one of many files holds a decompressor at a time.
func textOf(ctx context.Context, stream io.Reader) io.ReadCloser {
	reader, writer := io.Pipe()
	return logText{reader, sync.OnceFunc(func() {
		stop := context.AfterFunc(ctx, func() { writer.CloseWithError(stoppedBy(ctx)) })
		go func() {
			defer stop()
			writer.CloseWithError(unpack(ctx, writer, stream))
		}()
	})}
}

func (t logText) Read(buffer []byte) (int, error) {
	t.start()
	return t.PipeReader.Read(buffer)
}

// compressions are those that log rotation uses. Each of these decoders reports a file that is cut off, wherever the cut is.
var compressions = []archives.Compression{archives.Gz{}, archives.Bz2{}, archives.Xz{}, archives.Zstd{}}

// unpack copies a stream's text. It asks each format itself, because archives.Identify reads far
// ahead, and so would hold back the first lines of a live stream.
func unpack(ctx context.Context, text io.Writer, stream io.Reader) error {
	const longestMagic = 6
	raw := bufio.NewReaderSize(stream, 64<<10)
	head, err := raw.Peek(longestMagic)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	for _, format := range compressions {
		match, _ := format.Match(ctx, "", bytes.NewReader(head)) // reading from memory cannot fail
		if match.ByStream {
			return decompress(text, format, raw)
		}
	}
	_, err = raw.WriteTo(text)
	return err
}

func decompress(text io.Writer, format archives.Compression, raw io.Reader) error {
	unpacked, err := format.OpenReader(raw)
	if err == nil {
		defer unpacked.Close()
		_, err = io.Copy(text, unpacked)
	}
	if err != nil {
		return fmt.Errorf("%w (%v)", errDamaged, err) //nolint:errorlint // a wrapped io.EOF would pass for the end of the text
	}
	return nil
}
