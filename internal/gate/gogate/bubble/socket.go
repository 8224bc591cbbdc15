package bubble

import (
	"net"
	"reflect"
	"regexp"
	"strconv"
	"unsafe"
)

// readsSocket takes no address with a question mark, by which a trace says that it may be stale.
var readsSocket = regexp.MustCompile(`(?s)^[^\n]*\[IO wait.*?\nnet\.\(\*netFD\)\.Read\(0x([0-9a-f]+),`)

// ReadBy returns the connection on which the goroutine of a trace waits for input, or nil if there is none.
// The goroutine must still be waiting, which keeps the connection from being collected.
func ReadBy(trace []byte) net.Conn {
	found := readsSocket.FindSubmatch(trace)
	if found == nil {
		return nil
	}
	conn := new(net.TCPConn)
	field, has := reflect.TypeOf(conn).Elem().FieldByName("fd")
	address, err := strconv.ParseUint(string(found[1]), 16, 64)
	if err != nil || !has || field.Type.String() != "*net.netFD" || unsafe.Sizeof(*conn) != field.Type.Size() {
		return nil
	}
	*(*uintptr)(unsafe.Pointer(conn)) = uintptr(address)
	return conn
}
