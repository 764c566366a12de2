package device_test

import (
	"fmt"
	"log"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

// The same code runs on whichever device the machine has.
func ExampleOpen() {
	dev, err := device.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	defer dev.Close()
	x := tensor.FromSlice(dev, []float32{1, 2, 3})
	fmt.Println(tensor.ToSlice[float32](x.Mul(x)))
	// Output: [1 4 9]
}

func ExampleList() {
	fmt.Println(device.List()[0].Name) // any GPUs follow
	// Output: cpu
}
