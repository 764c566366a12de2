package cpu

import (
	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/qgemm"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
)

// block is the part of a product's result that one task computes. How a result is cut depends on the number of
// threads, but the order in which an element is summed does not.
type block struct {
	matrix     int // which of several results
	row, col   int
	rows, cols int
}

// of returns the block's part of a contiguous F32 result.
func (at block) of(dst backend.View) gemm.Matrix {
	_, cols := dst.Rows()
	return gemm.Matrix{Data: floats(dst), Stride: cols}.From(at.row, at.col)
}

// strip returns up to so many of the block's rows, from one of them on.
func (at block) strip(first, rows int) block {
	return block{at.matrix, at.row + first, at.col, min(rows, at.rows-first), at.cols}
}

// scratch returns working memory of the block's size.
func (at block) scratch(s *pool.Scratch) gemm.Matrix {
	return gemm.Matrix{Data: s.Floats(at.rows * at.cols), Stride: at.cols}
}

// blockRows is enough rows to repay packing a block of weights, and a multiple of every kernel's tile.
const blockRows = 768

// cutBlocks cuts results of the given widths for work that arithmetic limits. The blocks narrow towards the end,
// so that the threads finish together.
func cutBlocks(rows int, widths []int, threads int) []block {
	const tileRows = 96
	bands, tileWidth := round.DivUp(rows, blockRows), gemm.TileWidth()
	strips := 0
	for _, width := range widths {
		strips += round.DivUp(width, tileWidth)
	}
	if strips*bands < 2*threads { // Too narrow to share by columns alone.
		bands = round.DivUp(2*threads, strips)
	}
	height := round.Up(round.DivUp(rows, bands), tileRows)
	if strips*round.DivUp(rows, height) < threads { // An idle thread costs more than a partly filled tile.
		height = round.Up(round.DivUp(rows, bands), qgemm.TileRows)
	}
	left := strips * round.DivUp(rows, height)

	var blocks []block
	for row := 0; row < rows; row += height {
		for matrix, width := range widths {
			for col := 0; col < width; {
				cols := min(max(1, left/(2*threads))*tileWidth, gemm.BlockWidth(), width-col)
				at := block{matrix, row, col, min(height, rows-row), cols}
				// Wide tiles make coarse blocks, so the very last are halved.
				if half := round.Up(at.rows/2, qgemm.TileRows); tileWidth > gemm.PanelWidth && left < threads && at.rows > tileRows {
					blocks = append(blocks, block{matrix, row, col, half, cols})
					at.row, at.rows = row+half, at.rows-half
				}
				blocks = append(blocks, at)
				left -= round.DivUp(cols, tileWidth)
				col += cols
			}
		}
	}
	return blocks
}

// cutStreams cuts results of a few rows for work that memory limits, where a column costs columnBytes of weights.
// Every stream of reads starts slowly, so the blocks are long. They shorten towards the end, a round of one for each
// thread at a time, so that the threads finish together. It appends them to the given ones.
func cutStreams(blocks []block, rows int, widths []int, columnBytes, threads int) []block {
	const granule, short = 32, 256 << 10
	long := max(short, 4<<20/rows) // A thread yields only between blocks.
	left := 0
	for _, width := range widths {
		left += width
	}
	share, taken := 0, 0 // a thread's columns in this round, and how many of the round's are taken
	for matrix, width := range widths {
		for col := 0; col < width; {
			if taken >= share*threads {
				each := round.DivUp(left, threads)
				if each*columnBytes > short {
					each = min(round.DivUp(each, 2), round.DivUp(long, columnBytes))
				}
				share, taken = round.Up(each, granule), 0
			}
			cols := min(share-taken%share, width-col)
			blocks = append(blocks, block{matrix, 0, col, rows, cols})
			col, left, taken = col+cols, left-cols, taken+cols
		}
	}
	return blocks
}
