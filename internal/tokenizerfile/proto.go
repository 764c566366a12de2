package tokenizerfile

import (
	"errors"
	"math"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// A sentencePieceModel is what transformers uses of SentencePiece's ModelProto.
type sentencePieceModel struct {
	pieces       []piece
	algorithm    int
	byteFallback bool
	unknownID    int
	bosID, eosID int // negative for none
	unknown      string
	bos, eos     string

	charMap       []byte
	addSpace      bool // add_dummy_prefix
	squeezeSpaces bool // remove_extra_whitespaces
	markSpaces    bool // escape_whitespaces
}

// The values of TrainerSpec.model_type. The others split text into words and into characters.
const unigramAlgorithm, bpeAlgorithm = 1, 2

type piece struct {
	Entry
	kind int
}

// The values of SentencePiece.type that matter here.
const normalPiece, controlPiece, userDefinedPiece = 1, 3, 4

// parseSentencePiece reads a ModelProto. The numbers of its fields are those of sentencepiece_model.proto.
func parseSentencePiece(data []byte) (*sentencePieceModel, error) {
	m := &sentencePieceModel{
		algorithm: unigramAlgorithm, bosID: 1, eosID: 2, unknown: "<unk>", bos: "<s>", eos: "</s>",
		addSpace: true, squeezeSpaces: true, markSpaces: true,
	}
	hasNormalizer := false
	err := readMessage(data, fields{
		1: func(message []byte) error {
			p := piece{Entry: Entry{ID: len(m.pieces)}, kind: normalPiece}
			err := readMessage(message, fields{1: &p.Token, 2: &p.Score, 3: &p.kind})
			m.pieces = append(m.pieces, p)
			return err
		},
		2: func(trainer []byte) error {
			return readMessage(trainer, fields{
				3: &m.algorithm, 35: &m.byteFallback, 40: &m.unknownID, 41: &m.bosID, 42: &m.eosID,
				45: &m.unknown, 46: &m.bos, 47: &m.eos,
			})
		},
		3: func(normalizer []byte) error {
			hasNormalizer = true
			return readMessage(normalizer, fields{2: &m.charMap, 3: &m.addSpace, 4: &m.squeezeSpaces, 5: &m.markSpaces})
		},
	})
	// The normaliser is written last, so a file without it has been cut between two fields.
	if err != nil || len(m.pieces) == 0 || !hasNormalizer {
		return nil, errors.New("this is not a whole SentencePiece model; download it again")
	}
	return m, nil
}

// fields says, by number, where each field of a message goes: through a pointer, or to a function that reads a message.
type fields []any

var errMalformed = errors.New("malformed protocol buffer")

func readMessage(data []byte, into fields) error {
	for len(data) > 0 {
		number, wire, size := protowire.ConsumeField(data)
		if size < 0 {
			return errMalformed
		}
		if int(number) < len(into) && into[number] != nil {
			_, _, tagSize := protowire.ConsumeTag(data)
			if err := readField(data[tagSize:size], wire, into[number]); err != nil {
				return err
			}
		}
		data = data[size:]
	}
	return nil
}

// readField takes a value that is whole for its wire type.
func readField(value []byte, wire protowire.Type, into any) error {
	integer, _ := protowire.ConsumeVarint(value)
	bits, _ := protowire.ConsumeFixed32(value)
	contents, _ := protowire.ConsumeBytes(value)
	valid := wire == protowire.BytesType
	switch into := into.(type) {
	case *int:
		*into, valid = int(int32(integer)), wire == protowire.VarintType
	case *bool:
		*into, valid = integer != 0, wire == protowire.VarintType
	case *float64:
		*into, valid = float64(math.Float32frombits(bits)), wire == protowire.Fixed32Type
	case *string:
		*into, valid = string(contents), valid && utf8.Valid(contents)
	case *[]byte:
		*into = contents
	case func([]byte) error:
		if valid {
			return into(contents)
		}
	}
	if !valid {
		return errMalformed
	}
	return nil
}
