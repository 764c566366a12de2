package tokenizerfile

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A frame is a list of special tokens and of these.
const (
	first, second = "\x00A", "\x00B" // the texts
	nextSegment   = "\x00:1"         // what follows has the type id 1
)

// template returns the post-processor that lays out one text and two.
func (f *File) template(single, pair []string) (json.RawMessage, error) {
	processor, special := stage("TemplateProcessing"), object{}
	for name, frame := range map[string][]string{"single": single, "pair": pair} {
		slots, segment := []object{}, 0
		for _, part := range frame {
			switch part {
			case nextSegment:
				segment++
			case first, second:
				slots = append(slots, object{"Sequence": object{"id": part[1:], "type_id": segment}})
			default:
				id, ok := f.id(part)
				if !ok {
					return nil, fmt.Errorf("the token %q that goes around each text is not in the vocabulary", part)
				}
				special[part] = object{"id": part, "ids": []int{id}, "tokens": []string{part}}
				slots = append(slots, object{"SpecialToken": object{"id": part, "type_id": segment}})
			}
		}
		processor[name] = slots
	}
	processor["special_tokens"] = special
	return processor.json(), nil
}

// plainFrame puts BOS before each text and EOS after it, where they are wanted and the tokenizer has them.
func plainFrame(s *Settings, addBOS, addEOS bool) (single, pair []string) {
	var before, after []string
	if bos := s.special("bos"); addBOS && bos != "" {
		before = []string{bos}
	}
	if eos := s.special("eos"); addEOS && eos != "" {
		after = []string{eos}
	}
	single = slices.Concat(before, []string{first}, after)
	return single, slices.Concat(single, []string{nextSegment}, before, []string{second}, after)
}

func optionalFrame(s *Settings) (single, pair []string) {
	return plainFrame(s, on(s.AddBOS, false), on(s.AddEOS, false))
}

func codeLlamaFrame(s *Settings) (single, pair []string) {
	return plainFrame(s, on(s.AddBOS, true), on(s.AddEOS, false))
}

func bertFrame(s *Settings) (single, pair []string) {
	start, end := s.special("cls"), s.special("sep")
	return []string{start, first, end}, []string{start, first, end, nextSegment, second, end}
}

func robertaFrame(startRole, endRole string) func(*Settings) (single, pair []string) {
	return func(s *Settings) (single, pair []string) {
		start, end := s.special(startRole), s.special(endRole)
		return []string{start, first, end}, []string{start, first, end, end, second, end}
	}
}

func t5Frame(s *Settings) (single, pair []string) {
	end := s.special("eos")
	return []string{first, end}, []string{first, end, second, end}
}

func whisperFrame(s *Settings) (single, pair []string) {
	prompt := []string{"<|startoftranscript|>"}
	if s.Language != "" {
		prompt = append(prompt, "<|"+whisperCode(strings.ToLower(s.Language))+"|>")
	}
	if s.Task != "" {
		prompt = append(prompt, "<|"+s.Task+"|>")
	}
	if !s.Timestamps {
		prompt = append(prompt, "<|notimestamps|>")
	}
	end := s.special("eos")
	return slices.Concat(prompt, []string{first, end}), slices.Concat(prompt, []string{first, nextSegment, second, end})
}

// whisperCode returns the code of a language that is given by its name or its code.
func whisperCode(language string) string {
	for entry := range strings.FieldsSeq(whisperLanguages) {
		names := strings.Split(strings.ReplaceAll(entry, "_", " "), ":")
		if slices.Contains(names, language) {
			return names[0]
		}
	}
	return language
}

const whisperLanguages = `
af:afrikaans am:amharic ar:arabic as:assamese az:azerbaijani ba:bashkir be:belarusian bg:bulgarian bn:bengali
bo:tibetan br:breton bs:bosnian ca:catalan:valencian cs:czech cy:welsh da:danish de:german el:greek en:english
es:spanish:castilian et:estonian eu:basque fa:persian fi:finnish fo:faroese fr:french gl:galician gu:gujarati ha:hausa
haw:hawaiian he:hebrew hi:hindi hr:croatian ht:haitian_creole:haitian hu:hungarian hy:armenian id:indonesian
is:icelandic it:italian ja:japanese jw:javanese ka:georgian kk:kazakh km:khmer kn:kannada ko:korean la:latin
lb:luxembourgish:letzeburgesch ln:lingala lo:lao lt:lithuanian lv:latvian mg:malagasy mi:maori mk:macedonian
ml:malayalam mn:mongolian mr:marathi ms:malay mt:maltese my:myanmar:burmese ne:nepali nl:dutch:flemish nn:nynorsk
no:norwegian oc:occitan pa:punjabi:panjabi pl:polish ps:pashto:pushto pt:portuguese ro:romanian:moldavian:moldovan
ru:russian sa:sanskrit sd:sindhi si:sinhala:sinhalese sk:slovak sl:slovenian sn:shona so:somali sq:albanian sr:serbian
su:sundanese sv:swedish sw:swahili ta:tamil te:telugu tg:tajik th:thai tk:turkmen tl:tagalog tr:turkish tt:tatar
uk:ukrainian ur:urdu uz:uzbek vi:vietnamese yi:yiddish yo:yoruba yue:cantonese zh:chinese:mandarin`
