package proof

import (
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"testing"
)

// handlerFiles have the code that a proof of the built-in gate runs: its nodes, their wiring and their observers.
var handlerFiles = []string{"builtin", "builtin_seal", "lane", "log", "model", "planner", "properties", "spec", "transparent", "vanish", "witnesses"}

// The proof compares a few attempts, generations, calls and counts, and takes them to stand for all. Only a handler
// that singles out a larger one could get past that, and it would have to name its number or work it out. A user
// cannot change these handlers, so their source is the place to rule that out.
func TestHandlersCannotSingleOutANumber(t *testing.T) {
	arithmetic := []token.Token{
		token.MUL, token.QUO, token.REM, token.SHL, token.SHR, token.AND, token.XOR,
		token.MUL_ASSIGN, token.QUO_ASSIGN, token.REM_ASSIGN, token.SHL_ASSIGN, token.SHR_ASSIGN, token.AND_ASSIGN, token.XOR_ASSIGN,
	}
	files := token.NewFileSet()
	for _, name := range handlerFiles {
		file, err := parser.ParseFile(files, "../../../model/fence/"+name+".go", nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			var singlesOut bool
			switch node := node.(type) {
			case *ast.BasicLit:
				singlesOut = node.Kind != token.STRING && node.Value != "0" && node.Value != "1"
			case *ast.BinaryExpr:
				singlesOut = slices.Contains(arithmetic, node.Op)
			case *ast.AssignStmt:
				singlesOut = slices.Contains(arithmetic, node.Tok)
			}
			if singlesOut {
				t.Errorf("%v: the proof for any number assumes that handlers use no number but 0 and 1, and only add and subtract", files.Position(node.Pos()))
			}
		}
	}
}
