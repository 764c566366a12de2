package transcript

import (
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/wick/wick/pipeline"
)

// What subtitlers take a viewer to read at ease.
const (
	lineWidth   = 42 // columns, of which a Chinese or Japanese character takes two
	longestCue  = 7 * time.Second
	shortestCue = 300 * time.Millisecond
)

// A cue is what a subtitle shows at one time.
type cue struct {
	start, end time.Duration
	lines      []string
}

// cuesOf cuts a segment into cues of at most two lines, if it has words. None starts before the given time.
func cuesOf(s pipeline.Segment, after time.Duration) (cues []cue) {
	if len(s.Words) == 0 {
		return []cue{{s.Start, s.End, []string{oneLine(s.Text)}}}
	}
	for words := unbreakable(s.Words); len(words) > 0; {
		taken := words[:cueLength(words)]
		start := max(taken[0].Start, after)
		after = max(taken[len(taken)-1].End, start+shortestCue)
		cues, words = append(cues, cue{start, after, balance(taken)}), words[len(taken):]
	}
	return cues
}

// unbreakable joins the words that no line may part, such as "well" and "-known", unless they are too wide for one.
func unbreakable(words []pipeline.Word) (joined []pipeline.Word) {
	for _, word := range words {
		last := len(joined) - 1
		if last < 0 || mayBreak(joined[last].Text, word.Text) {
			joined = append(joined, word)
		} else {
			joined[last].Text, joined[last].End = joined[last].Text+word.Text, word.End
		}
	}
	return joined
}

// mayBreak follows Unicode's rules for lines. Those find no place in Thai, Lao or Burmese, where any will do that is
// not within a character.
func mayBreak(before, next string) bool {
	if oneLine(before) == "" || oneLine(next) == "" {
		return false
	}
	lastRune, _ := utf8.DecodeLastRuneInString(before)
	firstRune, _ := utf8.DecodeRuneInString(next)
	if unicode.IsSpace(firstRune) {
		return true
	}
	if unicode.In(firstRune, unicode.Thai, unicode.Lao, unicode.Myanmar) || widthOf(before+next) > lineWidth {
		return !unicode.IsMark(firstRune)
	}
	_, rest, _, _ := uniseg.FirstLineSegmentInString(string([]rune{lastRune, firstRune}), -1)
	return rest != ""
}

// cueLength returns how many of the words go in the next cue. It ends at punctuation if it can, and otherwise shares
// the last words evenly with the cue after it, so that none is left alone.
func cueLength(words []pipeline.Word) int {
	most := 1
	for most < len(words) && fits(words[:most+1]) {
		most++
	}
	if most == len(words) {
		return most
	}
	for n := most; n > most/3; n-- {
		if endsClause(words[n-1].Text) {
			return n
		}
	}
	for n := len(words) / 2; n < most; n++ {
		if fits(words[n:]) {
			return n
		}
	}
	return most
}

func fits(words []pipeline.Word) bool {
	tooWide := func(line string) bool { return widthOf(line) > lineWidth }
	return words[len(words)-1].End-words[0].Start <= longestCue && !slices.ContainsFunc(balance(words), tooWide)
}

func endsClause(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(text, `"')”’»」』）`))
	return unicode.Is(unicode.Terminal_Punctuation, last)
}

// balance returns words as one line if they fit it, or else as the two that are nearest in width.
func balance(words []pipeline.Word) []string {
	lines := []string{textOf(words)}
	widest := widthOf(lines[0])
	if widest <= lineWidth {
		return lines
	}
	for n := 1; n < len(words); n++ {
		first, second := textOf(words[:n]), textOf(words[n:])
		if width := max(widthOf(first), widthOf(second)); width < widest {
			lines, widest = []string{first, second}, width
		}
	}
	return lines
}

func textOf(words []pipeline.Word) string {
	var text strings.Builder
	for _, word := range words {
		text.WriteString(word.Text)
	}
	return oneLine(text.String())
}

func widthOf(text string) int { return uniseg.StringWidth(text) }

// oneLine is needed because a blank line would end a cue, and a control character could command a terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
