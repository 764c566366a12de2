package mp3

// sideInfo says how a frame's main data is coded.
type sideInfo struct {
	reachBack int           // bytes of earlier frames at which the main data starts
	granules  [2][2]granule // [granule, channel]
}

// A granule holds the settings for 576 lines of one channel.
type granule struct {
	bits          int // of scale factors and Huffman words together
	pairs         int // coded with the large tables; quadruples follow
	gain          int
	windowGain    [3]int
	blockType     int
	longLines     int // the lines below this are one long block, the rest three short ones
	edges         edges
	tables        [3]int
	regionEnds    [3]int
	quadTable     int
	preemphasis   bool
	scaleShift    int
	scaleWidths   [4]int  // bits a scale factor, in each of four runs of bands
	scaleCounts   [4]int  // bands in each run
	scaleShared   [4]bool // the run repeats the previous granule's
	intensityStep int     // MPEG-2: quarter-powers of two between stereo positions
}

const shortBlocks = 2 // the block type of three short windows

type edges struct {
	long  [23]int
	short [14]int
}

func readSideInfo(h header, r *bitReader) (s sideInfo) {
	if h.mpeg1 {
		s.reachBack = r.read(9)
		r.at += 7 - 2*h.channels // private bits
		for c := range h.channels {
			for run := range 4 {
				s.granules[1][c].scaleShared[run] = r.flag()
			}
		}
	} else {
		s.reachBack = r.read(8)
		r.at += h.channels
	}
	for i := range h.granules() {
		for c := range h.channels {
			s.granules[i][c].read(h, r, h.intensity && c == 1)
		}
	}
	return s
}

// The kinds of granule, which index the tables of scale-factor runs.
const (
	allLong = iota
	allShort
	mixed
)

func (g *granule) read(h header, r *bitReader, holdsPositions bool) {
	g.edges = bandEdges[h.sampleRate]
	g.bits, g.pairs, g.gain = r.read(12), min(r.read(9), lines/2), r.read(8)
	compressionBits := 9
	if h.mpeg1 {
		compressionBits = 4
	}
	compression := r.read(compressionBits)

	kind := allLong
	g.longLines = lines
	if switched := r.flag(); switched {
		g.blockType = r.read(2)
		isMixed := r.flag()
		g.tables = [3]int{r.read(5), r.read(5)}
		g.windowGain = [3]int{r.read(3), r.read(3), r.read(3)}
		g.regionEnds = [3]int{g.edges.long[8], lines, lines}
		if g.blockType == shortBlocks {
			g.regionEnds[0] = 3 * g.edges.short[3]
			g.scaleShared = [4]bool{}
			kind, g.longLines = allShort, 0
			if isMixed {
				kind, g.longLines = mixed, 3*g.edges.short[3]
			}
		}
	} else {
		g.tables = [3]int{r.read(5), r.read(5), r.read(5)}
		first := r.read(4) + 1
		second := min(first+r.read(3)+1, 22)
		g.regionEnds = [3]int{g.edges.long[first], g.edges.long[second], lines}
	}

	if h.mpeg1 {
		g.preemphasis = r.flag()
		w := scaleWidthsMPEG1[compression]
		g.scaleWidths, g.scaleCounts = [4]int{w[0], w[0], w[1], w[1]}, scaleCountsMPEG1[kind]
	} else {
		g.setScaleRunsMPEG2(compression, kind, holdsPositions)
	}
	g.scaleShift, g.quadTable = 1+r.read(1), 32+r.read(1)
}

var (
	scaleWidthsMPEG1 = [16][2]int{
		{0, 0}, {0, 1}, {0, 2}, {0, 3}, {3, 0}, {1, 1}, {1, 2}, {1, 3},
		{2, 1}, {2, 2}, {2, 3}, {3, 1}, {3, 2}, {3, 3}, {4, 2}, {4, 3},
	}
	scaleCountsMPEG1 = [3][4]int{{6, 5, 5, 5}, {9, 9, 6, 12}, {8, 9, 6, 12}}

	// In MPEG-2 the widths are the digits of one number, whose range picks the radices. The first three layouts are
	// for scale factors, the others for intensity positions.
	scaleLayoutsMPEG2 = [6]struct {
		from    int
		radices [4]int
		counts  [3][4]int
	}{
		{0, [4]int{5, 5, 4, 4}, [3][4]int{{6, 5, 5, 5}, {9, 9, 9, 9}, {6, 9, 9, 9}}},
		{400, [4]int{5, 5, 4, 1}, [3][4]int{{6, 5, 7, 3}, {9, 9, 12, 6}, {6, 9, 12, 6}}},
		{500, [4]int{4, 3, 1, 1}, [3][4]int{{11, 10}, {18, 18}, {15, 18}}},
		{0, [4]int{5, 6, 6, 1}, [3][4]int{{7, 7, 7}, {12, 12, 12}, {6, 15, 12}}},
		{180, [4]int{4, 4, 4, 1}, [3][4]int{{6, 6, 6, 3}, {12, 9, 9, 6}, {6, 12, 9, 6}}},
		{244, [4]int{4, 3, 1, 1}, [3][4]int{{8, 8, 5}, {15, 12, 9}, {6, 18, 9}}},
	}
)

func (g *granule) setScaleRunsMPEG2(compression, kind int, holdsPositions bool) {
	i := 2
	if holdsPositions {
		i, g.intensityStep, compression = 5, 1+compression&1, compression>>1
	}
	for compression < scaleLayoutsMPEG2[i].from {
		i--
	}
	layout := &scaleLayoutsMPEG2[i]
	g.preemphasis, g.scaleCounts = i == 2, layout.counts[kind]
	digits := compression - layout.from
	for run := 3; run >= 0; run-- {
		g.scaleWidths[run], digits = digits%layout.radices[run], digits/layout.radices[run]
	}
}

// A band is a run of lines that share a scale factor.
type band struct {
	from, to int // in coded order, where a short band's three windows follow one another
	window   int // 0 to 2, or longWindow
}

const longWindow = 3

// appendBands lists the granule's bands in the order of their scale factors.
func (g *granule) appendBands(bands []band) []band {
	for i := 0; g.edges.long[i] < g.longLines; i++ {
		bands = append(bands, band{g.edges.long[i], g.edges.long[i+1], longWindow})
	}
	for i, start := range g.edges.short[:13] {
		width := g.edges.short[i+1] - start
		for w := 0; w < 3 && 3*start >= g.longLines; w++ {
			bands = append(bands, band{3*start + w*width, 3*start + (w+1)*width, w})
		}
	}
	return bands
}
