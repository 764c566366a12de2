package vec

const transposeTile = 8

// Transpose stores element [j][i] of src in element [i][j] of dst, which has the given rows and columns. The strides
// are those of each matrix's rows, and are not negative. The bits are moved, whatever they stand for.
func Transpose(dst, src []float32, rows, cols, dstStride, srcStride int) {
	_, _ = dst[(rows-1)*dstStride+cols-1], src[(cols-1)*srcStride+rows-1]
	doneRows, doneCols := 0, 0
	if kernel := active().transpose; kernel != nil && cols >= transposeTile {
		for doneCols = cols &^ (transposeTile - 1); doneRows+transposeTile <= rows; doneRows += transposeTile {
			kernel(&dst[doneRows*dstStride], &src[doneRows], dstStride, srcStride, cols/transposeTile)
		}
	}
	for i := range rows {
		j := 0
		if i < doneRows {
			j = doneCols
		}
		for ; j < cols; j++ {
			dst[i*dstStride+j] = src[j*srcStride+i]
		}
	}
}
