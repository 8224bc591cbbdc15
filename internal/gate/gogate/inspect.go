package gogate

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/fencesim/fencesim/model/fence/gate"
)

// optional are the interfaces that a gate may implement. Each has one method.
var optional = []reflect.Type{reflect.TypeFor[gate.Restarter](), reflect.TypeFor[gate.Worker](), reflect.TypeFor[gate.Dumper]()}

// inspect finds a method that is there but would never be run. The compiler cannot: an optional
// interface is simply not met by a method with another signature or receiver.
func inspect(g gate.Gate) error {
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
		var fault string
		switch {
		case reflect.PointerTo(t).Implements(want):
			fault = fmt.Sprintf("its receiver is a pointer, but the gate is a %v; return a *%[1]v", t)
		case onType || onPointer:
			fault = fmt.Sprintf("it must be a %v; change its signature, or its name if it is for something else", method.Type)
		case method.Name == "Background" && embeds(reflect.ValueOf(g), method.Name, maxEmbedding):
			// A hidden Restart is declined, and a hidden Dump leaves the fields, so neither can pass unseen.
			fault = fmt.Sprintf("an embedded value has it, but %v does not pass it on", t)
		default:
			continue
		}
		return fmt.Errorf("the gate's method %s would never be run: %s", method.Name, fault)
	}
	return nil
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
