package main

import (
	"fmt"
	"io"
	"time"

	"github.com/wick/wick/device"
)

// printProfile prints the table of --profile.
func printProfile(w io.Writer, timings []device.Timing) {
	var total time.Duration
	for _, t := range timings {
		total += t.Total
	}
	fmt.Fprintf(w, "%-16s %9s %10s %6s %10s\n", "operation", "calls", "total ms", "share", "µs a call")
	for _, t := range timings {
		fmt.Fprintf(w, "%-16s %9d %10.1f %5.1f%% %10.1f\n",
			t.Op, t.Calls, t.Total.Seconds()*1e3, 100*float64(t.Total)/float64(total), t.Total.Seconds()*1e6/float64(t.Calls))
	}
}
