package container

// A sample is where one packet lies in an MP4 file.
type sample struct{ offset, size int64 }

// A run gives samples until it reports false.
type run func() (sample, bool)

// tableSamples walks the tables of an stbl box, which say where chunks start, how many samples each has, and their sizes.
func tableSamples(stbl box) run {
	sizes, counts, starts, startSize := stbl.find("stsz"), stbl.find("stsc"), stbl.find("stco"), 4
	if starts == nil {
		starts, startSize = stbl.find("co64"), 8
	}
	sizes.open()
	counts.take(8)
	starts.take(8)
	commonSize, left := sizes.number(4), sizes.number(4)
	var chunk, perChunk, leftInChunk, offset int64
	return func() (sample, bool) {
		for ; leftInChunk == 0 && len(starts) > 0; leftInChunk = perChunk {
			chunk, offset = chunk+1, starts.number(startSize)
			if entry := counts; len(entry) > 0 && entry.number(4) <= chunk {
				perChunk = entry.number(4)
				counts.take(12)
			}
		}
		if left == 0 || leftInChunk == 0 || commonSize == 0 && len(sizes) == 0 {
			return sample{}, false
		}
		s := sample{offset, commonSize}
		if commonSize == 0 {
			s.size = sizes.number(4)
		}
		left, leftInChunk, offset = left-1, leftInChunk-1, offset+s.size
		return s, true
	}
}

// The flags of tfhd and trun boxes.
const (
	hasBase, hasDescription, hasDuration, hasSize, baseIsFragment = 0x1, 0x2, 0x8, 0x10, 0x20000

	hasOffset, hasFirstFlags                      = 0x1, 0x4
	eachDuration, eachSize, eachFlags, eachOffset = 0x100, 0x200, 0x400, 0x800
)

// fragmentSamples returns one track's runs in a moof box that lies at an offset. sizes has each track's default.
func fragmentSamples(moof box, at, track int64, sizes map[int64]int64) (runs []run) {
	end := at // of the previous run's data, whichever track it is of
	for kind, traf := range moof.children() {
		if kind != "traf" {
			continue
		}
		header := traf.find("tfhd")
		_, flags := header.open()
		id := header.number(4)
		if flags&baseIsFragment != 0 {
			end = at
		}
		base := header.optional(flags&hasBase, 8, end)
		header.optional(flags&hasDescription, 4, 0)
		header.optional(flags&hasDuration, 4, 0)
		size := header.optional(flags&hasSize, 4, sizes[id])
		end = base
		for kind, trun := range traf.children() {
			if kind != "trun" {
				continue
			}
			var samples run
			if samples, end = runSamples(trun, base, end, size); id == track {
				runs = append(runs, samples)
			}
		}
	}
	return runs
}

// runSamples reads a trun box, whose data starts at an offset from base, or else at offset. It returns where that ends.
func runSamples(trun box, base, offset, commonSize int64) (_ run, end int64) {
	_, flags := trun.open()
	left := trun.number(4)
	if flags&hasOffset != 0 {
		offset = base + int64(int32(trun.number(4)))
	}
	trun.optional(flags&hasFirstFlags, 4, 0)
	nextSize := func(entries *box) int64 {
		entries.optional(flags&eachDuration, 4, 0)
		size := entries.optional(flags&eachSize, 4, commonSize)
		entries.optional(flags&eachFlags, 4, 0)
		entries.optional(flags&eachOffset, 4, 0)
		return size
	}
	if end = offset + left*commonSize; flags&eachSize != 0 {
		end = offset
		for entries := trun; len(entries) > 0; {
			end += nextSize(&entries)
		}
	}
	return func() (sample, bool) {
		if left == 0 {
			return sample{}, false
		}
		s := sample{offset, nextSize(&trun)}
		left, offset = left-1, offset+s.size
		return s, true
	}, end
}
