package grammar

// Starting matches what r does, except for texts whose first byte keep turns down.
func Starting(r *Rule, keep func(b byte) bool) *Rule {
	narrowed := *r
	narrowed.first = byteSet{}
	for b := range 256 {
		if b := byte(b); r.first.has(b) && keep(b) {
			narrowed.first = narrowed.first.union(byteRange(b, b))
		}
	}
	return &narrowed
}

// Avoiding matches any bytes among which a tag does not occur. The tag's first byte must not recur in it.
func Avoiding(tag string) *Rule {
	anyBut := func(x, y byte) *Rule {
		return Starting(between(0, 0xFF), func(b byte) bool { return b != x && b != y })
	}
	var starts, misses []*Rule // of the tag
	for n := 1; n < len(tag); n++ {
		starts = append(starts, Text(tag[:n]))
		misses = append(misses, Sequence(Text(tag[:n]), anyBut(tag[0], tag[n])))
	}
	falseStarts := Repeat(Choice(starts...), 0, Unbounded)
	harmless := Choice(anyBut(tag[0], tag[0]), Sequence(falseStarts, Choice(misses...)))
	return Sequence(Repeat(harmless, 0, Unbounded), falseStarts)
}
