package gogate

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// Go's clock cannot be replaced, except in a testing/synctest bubble, and that is fatal to a gate whose
// package keeps a channel from one history to the next. So when time passes, the gate grows old instead:
// each time.Time and each Unix time in it moves back. To time.Since that is the same.

// A time is taken to come from the clock if it lies no further ahead or behind than this.
const (
	ahead  = 400 * 24 * time.Hour
	behind = 24 * time.Hour
)

var timeType = reflect.TypeFor[time.Time]()

// A past is how a gate has been aged since its reset.
type past struct {
	total time.Duration
	// jumped is when that was last done.
	jumped time.Time
}

func (p past) isRecent(t time.Time) bool {
	return time.Since(t) < behind+p.total && time.Until(t) < ahead
}

// timeIn reads a time.Time, even from a field that is not exported. It leaves out the zone.
func timeIn(v reflect.Value) (t time.Time) {
	to := reflect.ValueOf(&t).Elem()
	settable(to.Field(0)).SetUint(v.Field(0).Uint())
	settable(to.Field(1)).SetInt(v.Field(1).Int())
	return t
}

func settable(field reflect.Value) reflect.Value {
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}

// unixTime reads a number as a recent time, and gives its unit. That is 0 for any other number.
func (p past) unixTime(n int64) (time.Time, time.Duration) {
	if n < 1e9 {
		return time.Time{}, 0
	}
	for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
		perSecond := int64(time.Second / unit)
		if t := time.Unix(n/perSecond, n%perSecond*int64(unit)); p.isRecent(t) {
			return t, unit
		}
	}
	return time.Time{}, 0
}

// word hides a recent time, but for whether it has come, and whether it is from before the last jump.
func (p past) word(t time.Time) string {
	switch {
	case time.Until(t) > time.Second:
		return "<deadline>"
	case t.Before(p.jumped.Add(-time.Second)):
		return "<time> old"
	}
	return "<time>"
}

// An ager finds the times in a gate, also those that its dump leaves out, and moves them back by a span.
type ager struct {
	past
	span time.Duration
	// home starts the paths of the packages that are the user's own.
	home string
	met  map[reference]bool
	// found has the field and the word of each time.
	found map[string]bool
}

func (p past) age(g gate.Gate, span time.Duration) *ager {
	v := reflect.ValueOf(g)
	path := strings.Split(reflect.Indirect(v).Type().PkgPath(), "/")
	a := &ager{past: p, span: span, home: strings.Join(path[:min(3, len(path))], "/"), met: map[reference]bool{}, found: map[string]bool{}}
	_, hidden := g.(gate.Dumper)
	a.copied(v, "", hidden)
	return a
}

// copied walks a copy of a value that cannot be changed in its place, and returns that.
func (a *ager) copied(v reflect.Value, field string, hidden bool) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	a.walk(copied, field, hidden)
	return copied
}

// walk takes a value that can be set. Hidden says that the dump leaves it out.
func (a *ager) walk(v reflect.Value, field string, hidden bool) {
	switch kind := v.Kind(); {
	case kind == reflect.Int64, kind == reflect.Int:
		if t, unit := a.unixTime(v.Int()); unit != 0 && a.moves(field, t) {
			v.SetInt(v.Int() - int64(a.span/unit))
		}
	case kind == reflect.Struct:
		a.structure(v, field, hidden)
	case kind == reflect.Array, kind == reflect.Slice && v.Len() > 0 && a.isNew(v):
		for i := range v.Len() {
			a.walk(v.Index(i), field, hidden)
		}
	case kind == reflect.Pointer && !v.IsNil() && a.isNew(v):
		a.walk(v.Elem(), field, hidden)
	case kind == reflect.Interface && !v.IsNil():
		if aged := a.copied(v.Elem(), field, hidden); a.span > 0 {
			v.Set(aged)
		}
	case kind == reflect.Map && a.isNew(v):
		for _, key := range v.MapKeys() {
			if aged := a.copied(v.MapIndex(key), field, hidden); a.span > 0 {
				v.SetMapIndex(key, aged)
			}
		}
	}
}

// moves notes a time, and says whether it is to be moved.
func (a *ager) moves(field string, t time.Time) bool {
	a.found[field+a.word(t)] = true
	return a.span > 0
}

func (a *ager) isNew(v reflect.Value) bool {
	r := reference{v.Pointer(), v.Type()}
	isNew := !a.met[r]
	a.met[r] = true
	return isNew
}

func (a *ager) structure(v reflect.Value, field string, hidden bool) {
	switch value := v.Addr().Interface().(type) {
	case *time.Time:
		if a.isRecent(*value) && a.moves(field, *value) {
			*value = value.Add(-a.span)
		}
		return
	case *sync.Map:
		for key, item := range value.Range {
			if aged := a.copied(reflect.ValueOf(&item).Elem(), field, hidden); a.span > 0 {
				value.Store(key, aged.Interface())
			}
		}
		return
	}
	// What the user has left out may be a library's, with goroutines of its own at work in it.
	path := v.Type().PkgPath()
	if isPlumbingPackage(path) || path == "time" || path == "sync" || hidden && path != "" && !strings.HasPrefix(path, a.home) {
		return
	}
	for i := range v.NumField() {
		f := v.Type().Field(i)
		a.walk(settable(v.Field(i)), f.Name, hidden || f.Tag.Get("fencesim") == "-")
	}
}

// addTo gives a dump a sign of the times that were found, which it may have left out.
func (a *ager) addTo(dump string) string {
	if len(a.found) == 0 {
		return dump
	}
	sum := sha256.Sum256(fmt.Append(nil, slices.Sorted(maps.Keys(a.found))))
	return fmt.Sprintf(`{"memory":%s,"times":"<time>",%q:"%x"}`, dump, live.AgedKey, sum[:8])
}
