// Command ops is Wick's half of the benchmark of single operations, which compare.py drives.
//
// It prints its cases as JSON. Then, for each case number that it reads, it prints the seconds that a call takes
// inside a scope and outside one.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

func main() {
	threads := flag.Int("threads", 2, "threads to compute with")
	duration := flag.Duration("time", 50*time.Millisecond, "how long to repeat each measurement")
	flag.Parse()

	cpu, all := device.CPU(device.Threads(*threads)), cases()
	if err := json.NewEncoder(os.Stdout).Encode(all); err != nil {
		log.Fatal(err)
	}
	for {
		var number int
		if _, err := fmt.Scan(&number); err != nil {
			return
		}
		c := all[number]
		var in [3]*T
		for i, shape := range c.Shapes {
			in[i] = tensor.Uniform(cpu, tensor.F32, rand.NewPCG(uint64(i), 0), c.Low, c.High, shape...)
		}
		scoped := median(*duration, func() {
			tensor.Scoped(in[0], func(a *T) *T {
				c.wick(a, in[1], in[2])
				return nil
			})
		})
		fmt.Println(scoped, median(*duration, func() { c.wick(in[0], in[1], in[2]) }))
	}
}

// median returns the median seconds of at least five calls.
func median(duration time.Duration, f func()) float64 {
	var times []time.Duration
	for start := time.Now(); len(times) < 5 || time.Since(start) < duration; {
		before := time.Now()
		f()
		times = append(times, time.Since(before))
	}
	slices.Sort(times)
	return times[len(times)/2].Seconds()
}
