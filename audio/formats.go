package audio

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/wick/wick/internal/conversion"
)

// A FormatError reports a file that is not in a format that [Reader] decodes. Its message gives the ffmpeg command that
// converts the file.
type FormatError struct {
	Format string // such as "Ogg Vorbis"; empty if it is not recognised
	path   string
}

func (e *FormatError) Error() string {
	command := conversionCommand(e.path, runtime.GOOS)
	if e.Format == "" {
		return "not a WAV, FLAC, MP3, AAC or Opus file; if it holds sound, convert it with: " + command
	}
	return fmt.Sprintf("%s is not supported, only WAV, FLAC, MP3, AAC-LC and Opus; convert it with: %s", e.Format, command)
}

// signatures are those of the formats that have no reader. A ? stands for any byte.
var signatures = []struct{ start, name string }{
	{"FORM????AIF", "AIFF"},
	{"RIFF????AVI ", "AVI"},
	{"riff\x2e\x91", "Wave64"},
	{"caff", "CAF"},
	{".snd", "Sun AU"},
	{"#!AMR", "AMR"},
	{"\x30\x26\xb2\x75", "WMA"},
	{"FLV\x01", "FLV"},
	{"wvpk", "WavPack"},
	{"MAC ", "Monkey's Audio"},
	{"NIST_1A", "NIST SPHERE"},
	{"\x00\x00\x01\xba", "MPEG video"},
	{"G" + strings.Repeat("?", 187) + "G" + strings.Repeat("?", 187) + "G", "MPEG-TS"},
	{"\x0b\x77", "AC-3"},
	{"\xff\xf1", "AAC"}, {"\xff\xf9", "AAC"},
	{"\xff\xfd", "MP2"}, {"\xff\xfc", "MP2"}, {"\xff\xf5", "MP2"}, {"\xff\xf4", "MP2"},
}

// formatName names the unsupported format that head starts with, or returns "".
func formatName(head []byte) string {
	for _, s := range signatures {
		matches := len(head) >= len(s.start)
		for i := 0; matches && i < len(s.start); i++ {
			matches = s.start[i] == '?' || s.start[i] == head[i]
		}
		if matches {
			return s.name
		}
	}
	return ""
}

// conversionCommand returns a command that is safe to paste into the shell of the given system, whatever the path holds.
func conversionCommand(path, system string) string {
	return "ffmpeg -i " + conversion.Arguments(path, ".wav", ".pcm.wav", system)
}
