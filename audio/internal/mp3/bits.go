package mp3

import (
	"encoding/binary"
	"strconv"
	"strings"
	"sync"
)

// A bitReader reads the most significant bit first, and zeros past the end.
type bitReader struct {
	data []byte
	at   int // in bits
}

// peek returns the next n bits, at most 25.
func (r *bitReader) peek(n int) int {
	var word [4]byte
	if i := r.at / 8; i+4 <= len(r.data) {
		word = [4]byte(r.data[i:])
	} else if i < len(r.data) {
		copy(word[:], r.data[i:])
	}
	return int(binary.BigEndian.Uint32(word[:]) << (r.at & 7) >> (32 - n))
}

func (r *bitReader) read(n int) int {
	v := r.peek(n)
	r.at += n
	return v
}

func (r *bitReader) flag() bool { return r.read(1) == 1 }

const (
	longestWord = 19
	indexBits   = 9
)

// A huffmanTable finds a word from its first bits, then steps through the few longer words that share them.
type huffmanTable struct {
	words []huffmanWord
	index [1 << indexBits]uint8
}

type huffmanWord struct {
	limit         int32 // the next word's bits, padded with zeros to longestWord
	length, value uint8
}

// huffmanTables is indexed by table number; 32 and 33 code quadruples. Tables that code only zeros are nil.
var huffmanTables = sync.OnceValue(func() (tables *[34]*huffmanTable) {
	tables = new([34]*huffmanTable)
	for number, listing := range codeWords {
		t, limit := new(huffmanTable), 0
		for i, word := range strings.Fields(listing) {
			length, _ := strconv.ParseUint(word[:1], 36, 8)
			value, _ := strconv.ParseUint(word[1:], 16, 8)
			const step = 1 << (longestWord - indexBits)
			start := limit
			limit += 1 << (longestWord - length)
			for slot := (start + step - 1) / step; slot*step < limit; slot++ {
				t.index[slot] = uint8(i)
			}
			t.words = append(t.words, huffmanWord{int32(limit), uint8(length), uint8(value)})
		}
		tables[number] = t
	}
	for number := 16; number < 32; number++ { // these differ only in their escape bits
		tables[number] = tables[number&^7]
	}
	return tables
})

// escapeBits is how many more bits follow a value of 15, by table number.
var escapeBits = [32]int{16: 1, 2, 3, 4, 6, 8, 10, 13, 4, 5, 6, 7, 8, 9, 11, 13}

func (t *huffmanTable) read(r *bitReader) int {
	bits := r.peek(longestWord)
	i := int(t.index[bits>>(longestWord-indexBits)])
	for int(t.words[i].limit) <= bits {
		i++
	}
	r.at += int(t.words[i].length)
	return int(t.words[i].value)
}
