// Command live pipes speech to infer transcribe --live in real time. It reports how long after its end each word is
// printed, and the word error rates of that transcript and of the offline one.
//
// The words' ends are those of the offline transcript. The delays mean something only on an idle machine.
//
//	go build -o infer ./cmd/infer && go run ./bench/live
package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/internal/testing/wer"
)

var (
	infer   = flag.String("infer", "./infer", "the command to transcribe with")
	model   = flag.String("model", "openai/whisper-base", "the model")
	threads = flag.String("threads", "2", "the threads that it may use")
	sound   = flag.String("sound", "", "a recording (default: a minute of espeak-ng)")
	text    = flag.String("text", "", "a file with the words of that recording")
)

//go:embed speech.txt
var speech string

const (
	rate   = 16000
	leadIn = 3 * rate // of silence, while the model loads
)

// A word has a time from the start of the sound, in seconds.
type word struct {
	text string
	at   float64
}

func main() {
	flag.Parse()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	said, samples, err := load(ctx)
	if err != nil {
		return err
	}
	offline, err := transcribeOffline(ctx, samples)
	if err != nil {
		return err
	}
	live, err := transcribeLive(ctx, samples)
	if err != nil {
		return err
	}
	var delays []float64
	for _, pair := range wer.Align(textsOf(offline), textsOf(live)).Matches {
		delays = append(delays, live[pair[1]].at-offline[pair[0]].at)
	}
	if slices.Sort(delays); len(delays) == 0 {
		return errors.New("the transcripts have no word in common")
	}
	n := len(delays)
	fmt.Printf("%s, %s threads: %d words in %.0f s\n", *model, *threads, len(said), float64(len(samples)-leadIn)/rate)
	fmt.Printf("delay: median %.2f s, 90th percentile %.2f s, most %.2f s\n", delays[n/2], delays[n*9/10], delays[n-1])
	fmt.Printf("word error rate: live %.1f%%, offline %.1f%%\n",
		wer.Align(said, textsOf(live)).Percent, wer.Align(said, textsOf(offline)).Percent)
	return nil
}

func load(ctx context.Context) (said []string, samples []float32, err error) {
	var file, words []byte
	if *sound == "" {
		words = []byte(speech)
		line := strings.Join(strings.Fields(speech), " ")
		file, err = exec.CommandContext(ctx, "espeak-ng", "-v", "en-us", "-s", "140", "--stdout", line).Output()
	} else if file, err = os.ReadFile(*sound); err == nil {
		words, err = os.ReadFile(*text)
	}
	if err != nil {
		return nil, nil, err
	}
	reader, err := audio.NewReader(bytes.NewReader(file))
	if err != nil {
		return nil, nil, err
	}
	resampled, err := audio.Resample(reader, rate)
	if err != nil {
		return nil, nil, err
	}
	samples, err = audio.ReadAll(resampled)
	return wer.Words(string(words)), append(make([]float32, leadIn), samples...), err
}

// start runs the command, and writes samples to it, each 20 ms when pace has passed once more.
func start(ctx context.Context, samples []float32, pace time.Duration, flags ...string) (*exec.Cmd, io.Reader, error) {
	args := append([]string{"transcribe", "-", "-m", *model, "--threads", *threads}, flags...)
	cmd := exec.CommandContext(ctx, *infer, args...)
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return nil, nil, err
	}
	go func() {
		defer in.Close()
		due := time.Now()
		wav, err := audio.NewWAVWriter(in, rate, audio.WAVOptions{})
		for block := range slices.Chunk(samples, rate/50) {
			due = due.Add(pace)
			if time.Sleep(time.Until(due)); err == nil { // Otherwise the command has failed, and says why.
				err = wav.Write(block)
			}
		}
	}()
	return cmd, out, nil
}

// transcribeOffline dates each word by its end.
func transcribeOffline(ctx context.Context, samples []float32) (words []word, err error) {
	cmd, out, err := start(ctx, samples, 0, "--json", "--word-timestamps")
	if err != nil {
		return nil, err
	}
	var transcript struct {
		Segments []struct {
			Words []struct {
				Word string
				End  float64
			}
		}
	}
	err = json.NewDecoder(out).Decode(&transcript)
	for _, segment := range transcript.Segments {
		for _, w := range segment.Words {
			words = appendWords(words, w.Word, w.End)
		}
	}
	return words, cmp.Or(cmd.Wait(), err)
}

// transcribeLive dates each word by when it is printed.
func transcribeLive(ctx context.Context, samples []float32) (words []word, err error) {
	began := time.Now()
	cmd, out, err := start(ctx, samples, time.Second/50, "--live")
	if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(out)
	for lines.Scan() {
		fmt.Fprintf(os.Stderr, "%5.1f s  %s\n", time.Since(began).Seconds(), lines.Text())
		words = appendWords(words, lines.Text(), time.Since(began).Seconds())
	}
	return words, cmp.Or(cmd.Wait(), lines.Err())
}

func appendWords(words []word, text string, at float64) []word {
	for _, w := range wer.Words(text) {
		words = append(words, word{w, at})
	}
	return words
}

func textsOf(words []word) (texts []string) {
	for _, w := range words {
		texts = append(texts, w.text)
	}
	return texts
}
