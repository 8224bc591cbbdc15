package redis

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/mediocregopher/radix/v4/resp"
	"github.com/mediocregopher/radix/v4/resp/resp3"
)

// The limits of one command. A gate's commands are small, and the search keeps what they held.
const (
	maxCommandBytes = 16 << 20
	maxArguments    = 1 << 16
)

// options serves the drivers of all goroutines. The library's own pool of buffers has no lock.
var options = func() *resp.Opts {
	o := resp.NewOpts()
	o.GetBytes = func() *[]byte { return new([]byte) }
	o.PutBytes = func(*[]byte) {}
	return o
}()

// A command is a name, in capitals, and its arguments.
type command []string

func (c command) name() string { return c[0] }

// arg returns an argument in capitals, from 1, or "" if there is none.
func (c command) arg(i int) string {
	if i >= len(c) {
		return ""
	}
	return strings.ToUpper(c[i])
}

// A protocolError says what is wrong with the bytes that a client sent.
type protocolError string

func (e protocolError) Error() string { return "the gate sent Redis " + string(e) }

// readCommand reads a client's next command. It checks each length before anything is allocated for it.
func readCommand(r *bufio.Reader) (command, error) {
	count, err := peekLength(r, resp3.ArrayHeaderPrefix)
	switch {
	case err != nil:
		return nil, err
	case count == 0:
		return nil, protocolError("an empty command")
	case count > maxArguments:
		return nil, protocolError(fmt.Sprintf("a command with %d arguments, and the limit is %d", count, maxArguments))
	}
	if err := new(resp3.ArrayHeader).UnmarshalRESP(r, options); err != nil {
		return nil, err
	}
	var c command
	for room := maxCommandBytes; len(c) < count; {
		length, err := peekLength(r, resp3.BlobStringPrefix)
		if err != nil {
			return nil, err
		}
		if length > room {
			return nil, protocolError(fmt.Sprintf("a command of more than %d MiB", maxCommandBytes>>20))
		}
		room -= length
		var raw resp3.RawMessage
		if err := raw.UnmarshalRESP(r, options); err != nil {
			return nil, err
		}
		if !bytes.HasSuffix(raw, endOfLine) {
			return nil, protocolError("an argument that is longer than it said")
		}
		c = append(c, reply(raw).text())
	}
	c[0] = c.arg(0)
	return c, nil
}

var endOfLine = []byte("\r\n")

// peekLength returns the number in the next line, such as *3 or $5, and leaves the line unread.
func peekLength(r *bufio.Reader, prefix resp3.Prefix) (int, error) {
	const longest = len("$9223372036854775807\r\n")
	for n := 1; ; n++ {
		line, err := r.Peek(n)
		if err != nil {
			return 0, err
		}
		if line[0] == byte(prefix) && line[n-1] != '\n' && n < longest {
			continue
		}
		digits, ended := bytes.CutSuffix(line[1:], endOfLine)
		length, err := strconv.ParseUint(string(digits), 10, strconv.IntSize-1)
		if !ended || err != nil {
			start, _ := r.Peek(min(r.Buffered(), longest))
			return 0, protocolError(fmt.Sprintf("%q where its protocol has %c and a length; "+
				"the client must use REDIS_URL as it is, without TLS", start, prefix))
		}
		return int(length), nil
	}
}

func (c command) write(w io.Writer) error {
	return resp3.Marshal(w, []string(c), options)
}

// A reply is one whole message from the server, as it was sent.
type reply []byte

var ok = status("OK")

func status(text string) reply { return encode(resp3.SimpleString{S: text}) }
func blob(text string) reply   { return encode(resp3.BlobString{S: text}) }

// failure makes an error reply, which has room for one line only.
func failure(text string) reply {
	return encode(resp3.SimpleError{S: strings.Join(strings.Fields(text), " ")})
}

// encode writes any value that the library knows.
func encode(value any) reply {
	var out bytes.Buffer
	_ = resp3.Marshal(&out, value, options) // A buffer takes everything.
	return out.Bytes()
}

func readReply(r *bufio.Reader) (reply, error) {
	var raw resp3.RawMessage
	err := raw.UnmarshalRESP(r, options)
	return reply(raw), err
}

func (r reply) prefix() resp3.Prefix { return resp3.Prefix(r[0]) }
func (r reply) isNil() bool          { return resp3.RawMessage(r).IsNull() }

// err returns the error that a reply is, if it is one.
func (r reply) err() error {
	if r.prefix() == resp3.SimpleErrorPrefix || r.prefix() == resp3.BlobErrorPrefix {
		return errors.New(r.text())
	}
	return nil
}

// isAggregate says whether a reply holds others.
func (r reply) isAggregate() bool {
	switch r.prefix() {
	case resp3.ArrayHeaderPrefix, resp3.SetHeaderPrefix, resp3.MapHeaderPrefix:
		return !r.isNil()
	}
	return false
}

// split returns a reply's first line, with its ending, and the rest.
func (r reply) split() (header, body []byte) {
	end := bytes.Index(r, endOfLine) + len(endOfLine)
	return r[:end], r[end:]
}

// text returns the content of a reply that is no aggregate.
func (r reply) text() string {
	header, body := r.split()
	if len(body) == 0 {
		body = header[1:]
	}
	return string(bytes.TrimSuffix(body, endOfLine))
}

// items returns the replies in an aggregate. Those of a map are its keys and values in turn.
func (r reply) items() (items []reply) {
	if !r.isAggregate() {
		return nil
	}
	_, body := r.split()
	reader := bufio.NewReaderSize(bytes.NewReader(body), len(body))
	for {
		item, err := readReply(reader)
		if err != nil {
			return items
		}
		items = append(items, item)
	}
}

// withItems returns an aggregate with as many other items.
func (r reply) withItems(items []reply) reply {
	header, _ := r.split()
	out := bytes.Clone(header)
	for _, item := range items {
		out = append(out, item...)
	}
	return out
}
