package gogate

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// optional are the interfaces that a gate may implement. Each has one method.
var optional = []reflect.Type{
	reflect.TypeFor[gate.Restarter](), reflect.TypeFor[gate.Worker](), reflect.TypeFor[gate.Dumper](),
	reflect.TypeFor[gate.Keeper](), reflect.TypeFor[gate.Finisher](), reflect.TypeFor[gate.Actor](),
}

// inspect returns what a gate has of its own, as the reply to a reset names it.
func inspect(g gate.Gate) (named live.Response, err error) {
	if err := findUnrun(g); err != nil {
		return named, err
	}
	if _, keeps := g.(gate.Keeper); keeps {
		named.Can |= live.CanInvariant
	}
	if _, finishes := g.(gate.Finisher); finishes {
		named.Can |= live.CanAtRest
	}
	if actor, acts := g.(gate.Actor); acts {
		named.Actions, err = live.JoinActions(slices.Collect(maps.Keys(actor.Actions())))
	}
	return named, err
}

// findUnrun finds a method that is there but would never be run. The compiler cannot: an optional
// interface is simply not met by a method with another signature or receiver.
func findUnrun(g gate.Gate) error {
	if g == nil {
		return errors.New("the function that makes the gate returned nil")
	}
	t := reflect.TypeOf(g)
	for _, want := range optional {
		if t.Implements(want) {
			continue
		}
		method := want.Method(0)
		_, onType := t.MethodByName(method.Name)
		_, onPointer := reflect.PointerTo(t).MethodByName(method.Name)
		if meant := misspelling(t, method); meant != "" {
			return fmt.Errorf("the gate's method %s would never be run: call it %s, or something else if it is not meant as that", meant, method.Name)
		}
		var fault string
		switch {
		case reflect.PointerTo(t).Implements(want):
			fault = fmt.Sprintf("its receiver is a pointer, but the gate is a %v; return a *%[1]v", t)
		case onType || onPointer:
			fault = fmt.Sprintf("it must be a %v; change its signature, or its name if it is for something else", method.Type)
		case method.Name != "Restart" && method.Name != "Dump" && embeds(reflect.ValueOf(g), method.Name, maxEmbedding):
			// A hidden Restart is declined, and a hidden Dump leaves the fields, so neither can pass unseen.
			fault = fmt.Sprintf("an embedded value has it, but %v does not pass it on", t)
		default:
			continue
		}
		return fmt.Errorf("the gate's method %s would never be run: %s", method.Name, fault)
	}
	return nil
}

// misspelling returns the name of a method that is one slip away from a wanted one, and has its results.
func misspelling(t reflect.Type, want reflect.Method) string {
	if t.Kind() != reflect.Pointer {
		t = reflect.PointerTo(t)
	}
	for method := range t.Methods() {
		alike := method.Type.NumOut() == 1 && method.Type.Out(0) == want.Type.Out(0) && method.Type.NumIn() <= want.Type.NumIn()+1
		near := slices.ContainsFunc(slips(method.Name), func(slip string) bool { return slices.Contains(slips(want.Name), slip) })
		if method.Name != want.Name && alike && near {
			return method.Name
		}
	}
	return ""
}

// slips lists a name as it is and without each letter. Two names share one if a letter was added, lost, changed or moved,
// or "Check" put in front.
func slips(name string) []string {
	plain := strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(name, "_", "")), "check")
	all := []string{plain}
	for i := range plain {
		all = append(all, plain[:i]+plain[i+1:])
	}
	return all
}

// maxEmbedding ends the look into a value that embeds itself.
const maxEmbedding = 16

// embeds says whether a value, or one that is embedded in it, has a method. An embedded interface
// hides the methods that it does not name, and two embedded values hide those that both have.
func embeds(v reflect.Value, method string, depth int) bool {
	if !v.IsValid() || depth == 0 {
		return false
	}
	if _, has := v.Type().MethodByName(method); has {
		return true
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return embeds(v.Elem(), method, depth-1)
	case reflect.Struct:
		for field := range v.Type().Fields() {
			if field.Anonymous && embeds(v.FieldByIndex(field.Index), method, depth-1) {
				return true
			}
		}
	}
	return false
}
