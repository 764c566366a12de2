package mimi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"

	"github.com/wick/wick/models/internal/rotary"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/tensor"
)

// Config describes a model. Get one from [ParseConfig].
type Config struct {
	file       configFile
	activation tensor.Activation
	rope       rotary.Settings
	hop        int // samples in one position of the transformers
	stride     int // their positions in a frame
}

type configFile struct {
	SampleRate int     `json:"sampling_rate"`
	FrameRate  float64 `json:"frame_rate"`
	SavedRate  float64 `json:"_frame_rate"` // the same, as newer transformers saves it
	Channels   int     `json:"audio_channels"`
	Hidden     int     `json:"hidden_size"`

	Filters        int     `json:"num_filters"`
	Ratios         []int   `json:"upsampling_ratios"`
	Kernel         int     `json:"kernel_size"`
	LastKernel     int     `json:"last_kernel_size"`
	ResidualLayers int     `json:"num_residual_layers"`
	ResidualKernel int     `json:"residual_kernel_size"`
	DilationGrowth int     `json:"dilation_growth_rate"`
	Compress       int     `json:"compress"`
	ConvShortcut   bool    `json:"use_conv_shortcut"`
	Causal         bool    `json:"use_causal_conv"`
	PadMode        string  `json:"pad_mode"`
	TrimRight      float64 `json:"trim_right_ratio"`
	UpsampleGroups int     `json:"upsample_groups"`

	Layers       int             `json:"num_hidden_layers"`
	Intermediate int             `json:"intermediate_size"`
	Heads        int             `json:"num_attention_heads"`
	KVHeads      int             `json:"num_key_value_heads"`
	HeadDim      int             `json:"head_dim"`
	Bias         bool            `json:"attention_bias"`
	Window       int             `json:"sliding_window"`
	Activation   string          `json:"hidden_act"`
	Epsilon      float64         `json:"norm_eps"`
	Positions    int             `json:"max_position_embeddings"`
	Theta        float64         `json:"rope_theta"`
	RoPE         json.RawMessage `json:"rope_parameters"`
	RoPEScaling  json.RawMessage `json:"rope_scaling"`

	Codebooks    int `json:"num_quantizers"`
	Semantic     int `json:"num_semantic_quantizers"`
	CodebookSize int `json:"codebook_size"`
	CodebookDim  int `json:"vector_quantization_hidden_dimension"`
}

// Limits on the convolutions' settings, far above any published model's.
const (
	maxSampleRate = 768_000
	maxStages     = 8
	maxKernel     = 1 << 8
	maxDilation   = 1 << 16
)

// ParseConfig reads a config.json. It refuses, by name, a setting that would change the model's answers and is not
// implemented.
func ParseConfig(configJSON []byte) (*Config, error) { return settings.Parse(configJSON, parseConfig) }

func parseConfig(data []byte) (*Config, error) {
	c := &Config{file: configFile{
		SampleRate: 24000, Channels: 1, Hidden: 512,
		Filters: 64, Kernel: 7, LastKernel: 3, ResidualLayers: 1, ResidualKernel: 3, DilationGrowth: 2, Compress: 2,
		Causal: true, PadMode: "constant", TrimRight: 1, UpsampleGroups: 512,
		Layers: 8, Intermediate: 2048, Heads: 8, KVHeads: 8, Window: 250, Activation: "gelu", Epsilon: 1e-5, Theta: 10000,
		Positions: 8000, Codebooks: 32, Semantic: 1, CodebookSize: 2048, CodebookDim: 256,
	}}
	if err := settings.Read(data, "mimi", &c.file); err != nil {
		return nil, err
	}
	return c, cmp.Or(c.resolveSEANet(), c.resolveTransformer(), c.checkQuantizer())
}

func (c *Config) resolveSEANet() error {
	f := &c.file
	if len(f.Ratios) == 0 {
		f.Ratios = []int{8, 6, 5, 4}
	}
	err := cmp.Or(
		settings.Refuse(fmt.Sprintf("audio_channels %d", f.Channels), f.Channels != 1),
		settings.Refuse("use_causal_conv false", !f.Causal),
		settings.Refuse(fmt.Sprintf("pad_mode %q", f.PadMode), f.PadMode != "constant" && f.PadMode != "replicate"),
		settings.Refuse(fmt.Sprintf("trim_right_ratio %v", f.TrimRight), f.TrimRight != 1),
		settings.Size("sampling_rate", f.SampleRate, maxSampleRate),
		settings.Size("hidden_size", f.Hidden, settings.MaxWidth),
		settings.Size("num_filters", f.Filters, settings.MaxWidth),
		settings.Size("the length of upsampling_ratios", len(f.Ratios), maxStages),
		settings.Size("kernel_size", f.Kernel, maxKernel),
		settings.Size("last_kernel_size", f.LastKernel, maxKernel),
		settings.Size("num_residual_layers", f.ResidualLayers, maxStages),
		settings.Size("residual_kernel_size", f.ResidualKernel, maxKernel),
		settings.Size("dilation_growth_rate", f.DilationGrowth, maxKernel),
		settings.Size("the largest dilation", c.dilation(f.ResidualLayers-1), maxDilation),
		settings.Size("compress", f.Compress, f.Filters),
		settings.Size("upsample_groups", f.UpsampleGroups, f.Hidden),
	)
	c.hop = 1
	for _, ratio := range f.Ratios {
		c.hop *= ratio
		err = cmp.Or(err,
			settings.Size("each of upsampling_ratios", ratio, maxKernel),
			settings.Size("the product of upsampling_ratios", c.hop, f.SampleRate))
	}
	if err != nil {
		return err
	}
	// transformers rounds the rate of positions up, and by default halves the exact rate for the frames.
	positions := float64(f.SampleRate) / float64(c.hop)
	f.FrameRate = cmp.Or(f.SavedRate, f.FrameRate, positions/2)
	stride := math.Ceil(positions) / f.FrameRate
	if !(stride >= 1 && stride <= maxKernel) {
		return fmt.Errorf("frame_rate %v does not suit the %v positions a second that upsampling_ratios gives", f.FrameRate, positions)
	}
	c.stride = int(stride)
	return nil
}

// resamples reports whether a convolution stands between the transformers' positions and the frames.
func (c *Config) resamples() bool {
	return c.file.FrameRate != math.Ceil(float64(c.file.SampleRate)/float64(c.hop))
}

// dilation returns that of the given residual block in a stage.
func (c *Config) dilation(block int) int {
	return int(min(math.Pow(float64(c.file.DilationGrowth), float64(block)), 2*maxDilation))
}

func (c *Config) resolveTransformer() (err error) {
	f := &c.file
	f.HeadDim = cmp.Or(f.HeadDim, f.Hidden/max(f.Heads, 1))
	c.activation, err = settings.Activation("hidden_act", f.Activation)
	return cmp.Or(err,
		settings.Size("num_hidden_layers", f.Layers, settings.MaxLayers),
		settings.Size("intermediate_size", f.Intermediate, settings.MaxWidth),
		settings.Size("num_attention_heads", f.Heads, settings.MaxHeads),
		settings.Size("num_key_value_heads", f.KVHeads, f.Heads),
		settings.Multiple("num_attention_heads", f.Heads, "num_key_value_heads", f.KVHeads),
		settings.Size("head_dim", f.HeadDim, settings.MaxHeads),
		settings.Size("sliding_window", f.Window, settings.MaxContext),
		settings.Positive("norm_eps", f.Epsilon),
		c.resolveRoPE(),
	)
}

func (c *Config) resolveRoPE() error {
	f, r := &c.file, &c.rope
	*r = rotary.Settings{Type: "default", Theta: f.Theta, OriginalContext: f.Positions, Truncate: true, Dim: f.HeadDim}
	for _, source := range []json.RawMessage{f.RoPE, f.RoPEScaling} {
		if source == nil || string(source) == "null" {
			continue
		}
		earlier := r.Type
		r.Type, r.OldType = "", ""
		if err := settings.Decode(source, r); err != nil {
			return err
		}
		r.Type = cmp.Or(r.Type, r.OldType, earlier)
	}
	if r.Factor == 0 && (r.Type == "yarn" || r.Type == "longrope") {
		r.Factor = float64(f.Positions) / float64(r.OriginalContext)
	}
	// These frequencies depend on the length of the whole sound, which a stream does not know.
	byLength := r.Type == "dynamic" || r.HasTwoSets()
	return cmp.Or(
		settings.Refuse(fmt.Sprintf("rope_type %q", r.Type), byLength),
		settings.Refuse("partial_rotary_factor", r.Type != "default" && cmp.Or(r.Fraction, 1) != 1),
		r.Check(),
	)
}

func (c *Config) checkQuantizer() error {
	f := &c.file
	return cmp.Or(
		settings.Size("num_quantizers", f.Codebooks, settings.MaxLayers),
		settings.Size("num_semantic_quantizers", f.Semantic, f.Codebooks-1),
		settings.Size("codebook_size", f.CodebookSize, settings.MaxVocab),
		settings.Size("vector_quantization_hidden_dimension", f.CodebookDim, settings.MaxWidth),
	)
}
