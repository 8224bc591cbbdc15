package gogate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fencesim/fencesim/model/fence/gate"
)

// A dumper writes all the data that a value can reach as JSON, unexported fields included.
type dumper struct {
	text []byte
	// met has the pointers and maps so far, because two fields that share one are not two equal fields.
	met   []reference
	plans map[reflect.Type]*structPlan
	locks map[*gate.Mutex]*Call
	// mutexes are those that have been met.
	mutexes []mutex
	err     error
}

type mutex interface {
	TryLock() bool
	Unlock()
}

type reference struct {
	address uintptr
	kind    reflect.Type
}

// A structPlan is the fields of a type that hold state, or a function that stands in for them.
type structPlan struct {
	fields []int
	names  []string
	custom func(*dumper, reflect.Value)
}

// plumbing is the packages whose types hold no state of a gate.
var plumbing = []string{"context", "database/sql", "log", "log/slog", "os", "testing", "github.com/bsm/redislock"}

// clients are the modules through which a gate reaches a store. Their pools and caches are plumbing too.
var clients = []string{"github.com/jackc/", "gorm.io/", "github.com/redis/", "github.com/go-redis/", "github.com/gomodule/redigo/", "github.com/jmoiron/sqlx", "github.com/uptrace/bun"}

func isClient(path string) bool {
	return hasPrefix(path, clients...) && !strings.HasSuffix(path, "/pgtype")
}

func isPlumbingPackage(path string) bool { return slices.Contains(plumbing, path) || isClient(path) }

var (
	errHeldLock    = errors.New("a sync.Mutex or sync.RWMutex of the gate is locked while no call runs: one that is held across a pause or a wait for time must be a gate.Mutex")
	errFullChannel = errors.New("a channel of the gate holds items, which cannot be dumped: give the gate a Dump method")
)

func (d *dumper) dump(v reflect.Value) (string, error) {
	d.text = d.text[:0]
	d.met = d.met[:0]
	d.mutexes = d.mutexes[:0]
	d.err = nil
	d.value(v)
	// This comes last, so that the race detector sees the dump end before a goroutine next takes the lock.
	for _, m := range d.mutexes {
		if m.TryLock() {
			m.Unlock()
		} else {
			d.err = errHeldLock
		}
	}
	return string(d.text), d.err
}

func (d *dumper) write(text string) { d.text = append(d.text, text...) }

func (d *dumper) quote(text string) {
	if strings.IndexFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) >= 0 {
		// Go's quoting first, as JSON's would make all bytes that are not UTF-8 the same.
		quoted, _ := json.Marshal(strconv.QuoteToASCII(text))
		d.text = append(d.text, quoted...)
		return
	}
	d.text = append(append(append(d.text, '"'), text...), '"')
}

// time writes a time.Time, even from a field that is not exported. It leaves out the zone.
func (d *dumper) time(v reflect.Value) {
	var t time.Time
	to := reflect.ValueOf(&t).Elem()
	exposed(to.Field(0)).Elem().SetUint(v.Field(0).Uint())
	exposed(to.Field(1)).Elem().SetInt(v.Field(1).Int())
	if t.IsZero() {
		d.write("null")
	} else {
		d.quote(t.UTC().Format(time.RFC3339Nano))
	}
}

// exposed returns a pointer to a value, through which it can be used even if it is not exported.
func exposed(v reflect.Value) reflect.Value { return reflect.NewAt(v.Type(), v.Addr().UnsafePointer()) }

// end closes a list or an object, in place of its last comma.
func (d *dumper) end(bracket byte) {
	d.text = append(bytes.TrimSuffix(d.text, []byte(",")), bracket)
}

func (d *dumper) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		d.quote(v.String())
	case kind == reflect.Bool:
		d.text = strconv.AppendBool(d.text, v.Bool())
	case v.CanInt():
		d.text = strconv.AppendInt(d.text, v.Int(), 10)
	case v.CanUint():
		d.text = strconv.AppendUint(d.text, v.Uint(), 10)
	case v.CanFloat():
		d.quote(strconv.FormatFloat(v.Float(), 'f', -1, 64))
	case v.CanComplex():
		d.quote(fmt.Sprint(v))
	case kind == reflect.Struct && v.Type() == reflect.TypeFor[time.Time]():
		d.time(v)
	case kind == reflect.Struct:
		d.structure(v)
	case kind == reflect.Slice, kind == reflect.Array:
		d.write("[")
		for i := range v.Len() {
			d.value(v.Index(i))
			d.write(",")
		}
		d.end(']')
	case kind == reflect.Pointer && isPlumbingPackage(v.Type().Elem().PkgPath()):
		d.write("{}")
	case kind == reflect.Invalid, v.IsNil():
		d.write("null")
	case kind == reflect.Interface:
		d.write("{")
		d.quote(v.Elem().Type().String())
		d.write(":")
		d.value(v.Elem())
		d.write("}")
	case kind == reflect.Chan:
		d.quote(fmt.Sprintf("a channel of %d items", v.Len()))
		if v.Len() > 0 && v.Type().Elem().Size() > 0 {
			d.err = cmp.Or(d.err, errFullChannel)
		}
	case kind == reflect.Func, kind == reflect.UnsafePointer:
		d.write(`"set"`)
	case d.shared(v):
	case kind == reflect.Pointer:
		d.value(v.Elem())
	default:
		d.mapping(v)
	}
}

func (d *dumper) shared(v reflect.Value) bool {
	r := reference{v.Pointer(), v.Type()}
	if i := slices.Index(d.met, r); i >= 0 {
		d.quote("reference " + strconv.Itoa(i))
		return true
	}
	d.met = append(d.met, r)
	return false
}

func (d *dumper) mapping(v reflect.Value) {
	type entry struct {
		key   string
		value reflect.Value
	}
	entries := make([]entry, 0, v.Len())
	for items := v.MapRange(); items.Next(); {
		start, met := len(d.text), len(d.met)
		d.value(items.Key())
		key := d.text[start:]
		if key[0] == '"' {
			key = key[1 : len(key)-1]
		}
		for i, b := range key { // a key that is a struct reads better so, and needs no escapes
			if b == '"' {
				key[i] = '\''
			}
		}
		entries = append(entries, entry{string(key), items.Value()})
		d.text, d.met = d.text[:start], d.met[:met]
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	d.write("{")
	for _, e := range entries {
		d.quote(e.key)
		d.write(":")
		d.value(e.value)
		d.write(",")
	}
	d.end('}')
}

func (d *dumper) structure(v reflect.Value) {
	plan := d.plans[v.Type()]
	if plan == nil {
		plan = planFor(v.Type())
		if d.plans == nil {
			d.plans = map[reflect.Type]*structPlan{}
		}
		d.plans[v.Type()] = plan
	}
	if plan.custom != nil && v.CanAddr() {
		plan.custom(d, exposed(v))
		return
	}
	d.write("{")
	for i, field := range plan.fields {
		d.write(plan.names[i])
		d.value(v.Field(field))
		d.write(",")
	}
	d.end('}')
}

func planFor(t reflect.Type) *structPlan {
	plan := &structPlan{}
	switch {
	case isPlumbingPackage(t.PkgPath()), t == reflect.TypeFor[time.Location](), t == reflect.TypeFor[sync.Pool]():
		return plan
	case t == reflect.TypeFor[sync.Mutex](), t == reflect.TypeFor[sync.RWMutex]():
		plan.custom = (*dumper).lock
	case t == reflect.TypeFor[gate.Mutex]():
		plan.custom = func(d *dumper, p reflect.Value) {
			d.text = strconv.AppendBool(d.text, d.locks[p.Interface().(*gate.Mutex)] != nil)
			d.mutexes = append(d.mutexes, exposed(p.Elem().Field(0)).Interface().(mutex))
		}
	case t == reflect.TypeFor[sync.Map]():
		plan.custom = (*dumper).syncMap
	case t.PkgPath() == "sync/atomic" && strings.HasPrefix(t.Name(), "Pointer["):
		pointee := t.Field(0).Type.Elem().Elem()
		plan.custom = func(d *dumper, p reflect.Value) {
			d.value(reflect.NewAt(pointee, p.Elem().FieldByName("v").UnsafePointer()))
		}
	}
	for field := range t.Fields() {
		if field.Tag.Get("fencesim") != "-" && field.Name != "_" {
			plan.fields = append(plan.fields, field.Index[0])
			plan.names = append(plan.names, `"`+field.Name+`":`)
		}
	}
	return plan
}

func (d *dumper) lock(p reflect.Value) {
	d.write("{}")
	d.mutexes = append(d.mutexes, p.Interface().(mutex))
}

func (d *dumper) syncMap(p reflect.Value) {
	plain := map[any]any{}
	for key, value := range p.Interface().(*sync.Map).Range {
		plain[key] = value
	}
	d.mapping(reflect.ValueOf(plain))
}
