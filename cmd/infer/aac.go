//go:build !noaac

package main

import _ "github.com/wick/wick/audio/aac" // Its decoder is under the LGPL.
