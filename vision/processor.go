package vision

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A Processor takes the steps of a preprocessor_config.json, as transformers does with backend="pil": it resizes and
// crops with [Processor.Fit], and rescales and normalises with [Settings.Tensor].
type Processor struct {
	Settings
	size  *sizeRule     // nil if pictures keep their size
	crops []image.Point // each from the centre of what is left
}

// A processorKind is one of transformers' classes, with its defaults.
type processorKind struct {
	Settings
	size         sizeRule
	crops        bool
	numberIsEdge bool // a bare number is the shortest edge, and not a square
}

var (
	halves   = [3]float64{0.5, 0.5, 0.5}
	centred  = Settings{Bicubic, 1. / 255, halves, halves}
	imageNet = Settings{Bilinear, 1. / 255, [3]float64{0.485, 0.456, 0.406}, [3]float64{0.229, 0.224, 0.225}}
	openAI   = Settings{
		Bicubic, 1. / 255, [3]float64{0.48145466, 0.4578275, 0.40821073}, [3]float64{0.26862954, 0.26130258, 0.27577711},
	}
)

var processorKinds = map[string]processorKind{
	"bit":      {Settings: openAI, size: sizeRule{Shortest: 224}, numberIsEdge: true, crops: true},
	"clip":     {Settings: openAI, size: sizeRule{Shortest: 224}, numberIsEdge: true, crops: true},
	"convnext": {Settings: centred, size: sizeRule{Shortest: 384}, numberIsEdge: true},
	"deit":     {Settings: centred, size: square(256), crops: true},
	"detr":     {Settings: imageNet, size: sizeRule{Shortest: 800, Longest: 1333}, numberIsEdge: true},
	"siglip":   {Settings: centred, size: square(224), numberIsEdge: true},
	"vit":      {Settings: Settings{Bilinear, 1. / 255, halves, halves}, size: square(224)},
}

// borrowedKinds lists the types of model whose processor has another name.
var borrowedKinds = map[string]string{"dinov2": "bit", "resnet": "convnext"}

var classSuffix = regexp.MustCompile(`(ImageProcessor|FeatureExtractor)(Fast|Pil)?$|_vision_model$`)

// ParseProcessor reads a preprocessor_config.json, or the "image_processor" of a processor_config.json. The class that
// it names must be that of ViT, DeiT, ConvNeXt, BiT, CLIP, SigLIP or DETR. If it names none, config.json's model_type
// decides.
func ParseProcessor(configJSON []byte, modelType string) (*Processor, error) {
	var names struct {
		Class string `json:"image_processor_type"`
		Older string `json:"feature_extractor_type"`
	}
	if err := decodeSettings(configJSON, &names); err != nil {
		return nil, err
	}
	class := cmp.Or(names.Class, names.Older, borrowedKinds[modelType], modelType)
	name := strings.ToLower(classSuffix.ReplaceAllString(class, ""))
	kind, known := processorKinds[name]
	if !known {
		return nil, fmt.Errorf("%w: the image processor %.60q; choose a model with that of %s",
			errors.ErrUnsupported, class, strings.Join(slices.Sorted(maps.Keys(processorKinds)), ", "))
	}
	settings, err := kind.Read(configJSON)
	if err != nil {
		return nil, err
	}
	p := &Processor{Settings: settings}
	if err := p.readGeometry(configJSON, name, kind); err != nil {
		return nil, err
	}
	return p, nil
}

type geometryFile struct {
	Resize   bool            `json:"do_resize"`
	Size     json.RawMessage `json:"size"`
	Square   bool            `json:"default_to_square"`
	MaxSize  int             `json:"max_size"`
	Crop     bool            `json:"do_center_crop"`
	CropSize json.RawMessage `json:"crop_size"`
	Kept     float64         `json:"crop_pct"`
	Squeeze  bool            `json:"use_square_size"`
	PadSize  any             `json:"pad_size"`
}

func (p *Processor) readGeometry(configJSON []byte, name string, kind processorKind) error {
	f := geometryFile{Resize: true, Square: !kind.numberIsEdge, MaxSize: kind.size.Longest, Crop: kind.crops, Kept: 0.875}
	if err := decodeSettings(configJSON, &f); err != nil {
		return err
	}
	ofNumber := func(edge int) sizeRule { return sizeRule{Shortest: edge, Longest: f.MaxSize} }
	if f.Square {
		ofNumber = square
	}
	size, crop := kind.size, sizeRule{}
	if kind.crops {
		crop = square(224)
	}
	if err := cmp.Or(size.read("size", f.Size, ofNumber), crop.read("crop_size", f.CropSize, square)); err != nil {
		return err
	}
	switch edge := size.Shortest; {
	case f.PadSize != nil:
		return errors.New("pad_size is not supported: choose a model that does not set it")
	case f.Crop && crop.Height*crop.Width == 0:
		return errors.New("do_center_crop needs a crop_size with a height and a width")
	case !f.Resize:
	case name == "clip" && f.Squeeze:
		size = square(kind.size.Shortest)
	case name == "convnext" && (edge == 0 || f.Kept < 0.1 || f.Kept > 10):
		return errors.New("ConvNeXt's processor needs a size with a shortest_edge, and a crop_pct from 0.1 to 10")
	case name == "convnext" && edge < 384: // It leaves out the margin of small pictures, and squeezes large ones.
		size, p.crops = sizeRule{Shortest: max(int(float64(edge)/f.Kept), 1)}, []image.Point{{edge, edge}}
	case name == "convnext":
		size = square(edge)
	}
	if f.Resize {
		p.size = &size
	}
	if f.Crop && name != "detr" {
		p.crops = append(p.crops, image.Pt(crop.Width, crop.Height))
	}
	return nil
}

// Crops reports whether [Processor.Fit] may leave out a picture's margins.
func (p *Processor) Crops() bool { return len(p.crops) > 0 }

// Fit converts a picture as [RGB] does, resizes it and crops it. It refuses one that is empty or over [MaxPixels], or
// would become so.
func (p *Processor) Fit(img image.Image) (*image.RGBA, error) {
	if img == nil {
		return nil, errors.New("the picture is nil")
	}
	size := img.Bounds().Size()
	if err := checkSize(size); err != nil {
		return nil, err
	}
	if p.size != nil {
		size = p.size.apply(size)
	}
	// Both what is kept and the frame around it are parts of the resized picture. What it lacks of the frame is black.
	kept, frame := image.Rectangle{Max: size}, image.Rectangle{Max: size}
	for _, crop := range p.crops {
		margin := frame.Size().Sub(crop)
		frame = image.Rectangle{Max: crop}.Add(frame.Min).Add(image.Pt(margin.X>>1, margin.Y>>1))
		kept = kept.Intersect(frame)
	}
	if err := checkSize(frame.Size()); err != nil {
		return nil, fmt.Errorf("once resized, %w", err)
	}
	fitted := resizePart(RGB(img), size, kept, p.Filter)
	if kept == frame {
		return fitted, nil
	}
	framed := image.NewRGBA(image.Rectangle{Max: frame.Size()})
	draw.Draw(framed, framed.Rect, image.Black, image.Point{}, draw.Src)
	draw.Draw(framed, kept.Sub(frame.Min), fitted, image.Point{}, draw.Src)
	return framed, nil
}
