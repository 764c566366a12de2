// Command export prints the cases of the operation suite for tests/reference/ops.py.
package main

import (
	"log"
	"os"

	"github.com/wick/wick/internal/testing/optest"
)

func main() {
	if err := optest.Export(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
