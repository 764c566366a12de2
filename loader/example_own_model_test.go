package loader_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

type Classifier struct {
	front nn.Sequential
	lstm  *nn.LSTM
	head  *nn.Linear
}

func LoadClassifier(p nn.Params) *Classifier {
	return &Classifier{
		front: nn.Sequential{nn.LoadConv1d(p.Sub("front.0"), 2, 8, 5, tensor.ConvOptions{Stride: 2, Padding: 2}), tensor.GELU},
		lstm:  nn.LoadLSTM(p.Sub("lstm"), 8, 16, 1),
		head:  nn.LoadLinear(p.Sub("head"), 16, 3),
	}
}

func (c *Classifier) Forward(x *tensor.Tensor) *tensor.Tensor { // [batch, 2, time]
	x = c.lstm.Forward(c.front.Forward(x).Permute(2, 0, 1))
	return c.head.Forward(x.Select(0, -1)).Softmax(-1)
}

// A module that was saved from PyTorch gives the numbers that it gave there.
func Example_ownModel() {
	ctx, dev := context.Background(), device.CPU()
	checkpoint, err := loader.Open(ctx, "../weights/own-model/classifier.safetensors")
	if err != nil {
		log.Fatal(err)
	}
	defer checkpoint.Close()
	weights, err := checkpoint.Weights(ctx)
	if err != nil {
		log.Fatal(err)
	}
	classifier, err := nn.Load(weights, dev, LoadClassifier)
	if err != nil {
		log.Fatal(err)
	}

	x := tensor.Arange(dev, tensor.F32, 0, 80, 1).Sin().Reshape(2, 2, 20)
	fmt.Println(classifier.Forward(x))
	// Output:
	// [[0.3631 0.3440 0.2929]
	//  [0.3647 0.3433 0.2920]]
}
