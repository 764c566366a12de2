package llamacpp

import "strings"

// A stack lists the layers of one half of an encoder-decoder.
type stack struct {
	inGGUF, inTransformers string // what comes before a layer's number
	layer                  modules
}

// inStacks translates the name of a weight in one of the layout's stacks, to GGUF's or from it.
func (l layout) inStacks(name string, toGGUF bool) (string, bool) {
	for _, s := range l.stacks {
		for short, module := range s.layer {
			from, to := [2]string{s.inGGUF, short}, [2]string{s.inTransformers, module.name}
			if toGGUF {
				from, to = to, from
			}
			rest, inStack := strings.CutPrefix(name, from[0])
			if number, rest, _ := strings.Cut(rest, "."); inStack && rest == from[1]+".weight" {
				return to[0] + number + "." + to[1] + ".weight", true
			}
		}
	}
	return "", false
}
