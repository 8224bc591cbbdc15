package gogate

import (
	"reflect"
	"slices"
	"time"

	"github.com/fencesim/fencesim/internal/gate/gogate/bubble"
)

// connections are the types through which a gate does real input and output. So are those of the clients.
var connections = []string{"sql.DB", "sql.Conn", "net.netFD", "http.Transport", "exec.Cmd", "grpc.ClientConn"}

// A prospector looks into all that a value can reach.
type prospector map[reference]bool

// isConnected says that a gate holds a connection. Such a gate cannot run in a bubble: the goroutines that wait
// on its sockets would never count as blocked, and its pools outlive the check.
func isConnected(g any) bool {
	return prospector{}.finds(reflect.ValueOf(g), func(v reflect.Value) bool {
		return slices.Contains(connections, v.Type().String()) || isClient(v.Type().PkgPath())
	})
}

// holdsRealTimer finds one that nobody waits for, which no list of pending timers has.
func holdsRealTimer(g any) bool {
	return prospector{}.finds(reflect.ValueOf(g), func(v reflect.Value) bool {
		isTimer := v.Type() == reflect.TypeFor[time.Timer]() || v.Type() == reflect.TypeFor[time.Ticker]()
		return isTimer && v.CanAddr() && bubble.IsReal(v.Addr().UnsafePointer())
	})
}

// finds says whether any struct outside the plumbing is the one that is sought.
func (p prospector) finds(v reflect.Value, sought func(reflect.Value) bool) bool {
	switch v.Kind() {
	case reflect.Interface:
		return p.finds(v.Elem(), sought)
	case reflect.Pointer:
		return !v.IsNil() && p.isNew(v) && p.finds(v.Elem(), sought)
	case reflect.Struct:
		if sought(v) {
			return true
		}
		for _, field := range v.Fields() {
			if !isPlumbingPackage(v.Type().PkgPath()) && p.finds(field, sought) {
				return true
			}
		}
	case reflect.Map, reflect.Slice, reflect.Array:
		if v.Kind() != reflect.Array && !p.isNew(v) {
			return false
		}
		for _, item := range v.Seq2() {
			if p.finds(item, sought) {
				return true
			}
		}
	}
	return false
}

// clients returns those that a value reaches through its fields and lists, and that can be closed.
func (p prospector) clients(v reflect.Value) (found []any) {
	switch v.Kind() {
	case reflect.Interface:
		return p.clients(v.Elem())
	case reflect.Pointer:
		if v.IsNil() || !p.isNew(v) {
			return nil
		}
		if _, closes := v.Type().MethodByName("Close"); closes && isClientCode(v.Type().Elem().PkgPath()+".") {
			return []any{exposed(v.Elem()).Interface()}
		}
		return p.clients(v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			if !slices.Contains(plumbing, v.Type().PkgPath()) {
				found = append(found, p.clients(field)...)
			}
		}
	case reflect.Slice:
		for _, item := range v.Seq2() {
			found = append(found, p.clients(item)...)
		}
	}
	return found
}

func (p prospector) isNew(v reflect.Value) bool {
	r := reference{v.Pointer(), v.Type()}
	isNew := !p[r]
	p[r] = true
	return isNew
}
