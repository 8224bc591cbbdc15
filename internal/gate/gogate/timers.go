package gogate

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

// timerFunctions set a timer that lives in Go's runtime, where it cannot be aged.
var timerFunctions = []string{"time.AfterFunc", "time.After", "time.NewTimer", "time.NewTicker", "time.Tick"}

// findTimer returns a gap if the source of a gate's type sets a timer, in a method or in a function that
// returns that type. It also looks at the types that are embedded.
func findTimer(t reflect.Type, depth int) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name, _, _ := strings.Cut(t.Name(), "[")
	var files []string
	for _, holder := range []reflect.Type{t, reflect.PointerTo(t)} {
		for method := range holder.Methods() {
			if method.Func.IsValid() {
				function := runtime.FuncForPC(method.Func.Pointer())
				file, _ := function.FileLine(function.Entry())
				files = append(files, file)
			}
		}
	}
	for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
		if gap := timerIn(file, regexp.MustCompile(`^\*?`+name+`\b`)); gap != "" {
			return gap
		}
	}
	for i := 0; t.Kind() == reflect.Struct && depth > 0 && i < t.NumField(); i++ {
		if field := t.Field(i); field.Anonymous && !isPlumbingPackage(field.Type.PkgPath()) && field.Type.PkgPath() != "sync" {
			if gap := findTimer(field.Type, depth-1); gap != "" {
				return gap
			}
		}
	}
	return ""
}

// locate undoes -trimpath for a file of the module under test, within which a test runs.
func locate(path string) string {
	build, known := debug.ReadBuildInfo()
	if !known || !strings.HasPrefix(path, build.Main.Path+"/") {
		return path
	}
	within := strings.TrimPrefix(path, build.Main.Path)
	for folder, _ := os.Getwd(); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			return filepath.Join(folder, within)
		}
	}
	return path
}

func timerIn(path string, typeName *regexp.Regexp) (gap string) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, locate(path), nil, parser.SkipObjectResolution)
	if err != nil { // It is a generated wrapper, or the test runs away from its source.
		return ""
	}
	names := func(list *ast.FieldList) bool {
		return list != nil && slices.ContainsFunc(list.List, func(f *ast.Field) bool { return typeName.MatchString(types.ExprString(f.Type)) })
	}
	for _, declaration := range file.Decls {
		function, is := declaration.(*ast.FuncDecl)
		if !is || !names(function.Recv) && !names(function.Type.Results) {
			continue
		}
		for node := range ast.Preorder(function) {
			if used, is := node.(*ast.SelectorExpr); is && slices.Contains(timerFunctions, types.ExprString(used)) {
				return fmt.Sprintf("the gate calls %s at %s:%d, and no history lets that timer run out; keep the deadline in a field, and act on it in Background",
					types.ExprString(used), filepath.Base(path), positions.Position(used.Pos()).Line)
			}
		}
	}
	return ""
}
