// Command asm writes the assembly of package simd, and its declarations, into
// the directory that it is given.
//
// Each routine is described once, over vectors of any width, and emitted for
// AVX2 and for AVX-512. As in Go's assembler, the destination comes last.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: asm DIRECTORY")
	}
	for _, w := range []width{avx2, avx512} {
		if err := generate(os.Args[1], w); err != nil {
			log.Fatal(err)
		}
	}
}

func generate(dir string, w width) error {
	g := &generator{Context: build.NewContext(), width: w, tables: map[string]operand.Mem{}}
	g.ConstraintExpr("!purego")
	g.transforms()
	g.bundle()
	g.multiply()
	g.differences()
	g.accumulate()
	g.subtractRows()
	g.mulAdd()
	g.schoolbook()
	g.doubleLevels()
	g.multiplyDoubles()

	file, err := g.Result()
	if err != nil {
		return err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return err
	}
	if err := checkRegisters(file, w); err != nil {
		return err
	}
	config := printer.Config{Name: "tools/asm", Pkg: "simd"}
	for extension, p := range map[string]printer.Printer{".s": printer.NewGoAsm(config), ".go": printer.NewStubs(config)} {
		text, err := p.Print(file)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, strings.ToLower(w.name)+"_amd64"+extension), text, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// checkRegisters is needed because avo hands out the 16 registers that only
// AVX-512 has to any routine. A machine with AVX-512 would pass every test.
func checkRegisters(file *ir.File, w width) error {
	for _, f := range file.Functions() {
		for _, id := range f.Allocation {
			if id.Kind() == reg.KindVector && int(id.Index()) >= w.registers {
				return fmt.Errorf("%s needs more than %d vector registers", f.Name, w.registers)
			}
		}
	}
	return nil
}
