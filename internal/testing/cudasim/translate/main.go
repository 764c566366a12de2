// Translate reads PTX and writes the simulator's form of it. The simulated driver runs it for each module it is given.
package main

import (
	"io"
	"log"
	"os"

	"github.com/wick/wick/internal/testing/cudasim/ptx"
)

func main() {
	log.SetFlags(0)
	text, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	program, err := ptx.Translate(string(text))
	if err != nil {
		log.Fatal(err)
	}
	if _, err := os.Stdout.Write(program); err != nil {
		log.Fatal(err)
	}
}
