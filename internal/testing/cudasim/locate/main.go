// Locate builds the simulated driver and prints its path, for use as WICK_CUDA_DRIVER. Run it within the checkout.
package main

import (
	"fmt"
	"log"

	"github.com/wick/wick/internal/testing/cudasim"
)

func main() {
	path, err := cudasim.Library()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(path)
}
