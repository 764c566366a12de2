package tensor_test

import (
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

// With keys of zero, attention is the mean of the values that a query sees.
func storeValues(dev *device.Device, kv *tensor.KV, rows int, value float64) {
	keys := tensor.Zeros(dev, tensor.F32, rows, 1, 1)
	tensor.StoreKV(keys, keys.AddScalar(value), tensor.KVSpan{Rows: rows, KV: kv})
}

func meanOf(dev *device.Device, kv *tensor.KV, window int) *tensor.Tensor {
	return tensor.KVAttention(tensor.Ones(dev, tensor.F32, 1, 1, 1), tensor.KVAttentionOptions{Causal: true, Window: window}, tensor.KVSpan{Rows: 1, KV: kv})
}

func TestForksOfAKVAreIndependent(t *testing.T) {
	dev, kv := device.CPU(), tensor.NewKV(tensor.F16)
	storeValues(dev, kv, 96, 1)
	fork := kv.Fork()
	storeValues(dev, kv, 32, 5)
	storeValues(dev, fork, 32, 9)
	wantValues(t, meanOf(dev, kv, 0), 2)

	kv.Truncate(0)
	storeValues(dev, kv, 128, 7) // takes any page that was freed too soon
	wantValues(t, meanOf(dev, fork, 0), 3)
}

func TestAKVRefusesWhatItHasForgotten(t *testing.T) {
	dev, kv := device.CPU(), tensor.NewKV(tensor.F32)
	storeValues(dev, kv, 192, 1)
	whole := kv.Bytes()
	kv.Forget(130)
	if kv.Oldest() != 128 || kv.Bytes() != whole/3 {
		t.Errorf("the KV holds %d of %d bytes, from position %d", kv.Bytes(), whole, kv.Oldest())
	}
	wantValues(t, meanOf(dev, kv, 64), 1)
	wantError(t, "forgotten", func() { meanOf(dev, kv, 65) })
	wantError(t, "forgotten", func() { meanOf(dev, kv, 0) })
	kv.Truncate(100)
	wantError(t, "forgotten", func() { storeValues(dev, kv, 1, 1) })
}

func TestKVShapesAreChecked(t *testing.T) {
	dev, kv := device.CPU(), tensor.NewKV(tensor.F32)
	x := tensor.Ones(dev, tensor.F32, 2, 2, 4)
	wantError(t, "have only 0 keys", func() { tensor.KVAttention(x, tensor.KVAttentionOptions{}, tensor.KVSpan{Rows: 2, KV: kv}) })
	wantError(t, "1 rows", func() { tensor.StoreKV(x, x, tensor.KVSpan{Rows: 1, KV: kv}) })
	wantError(t, "two spans", func() { tensor.StoreKV(x, x, tensor.KVSpan{Rows: 1, KV: kv}, tensor.KVSpan{Rows: 1, KV: kv}) })
	tensor.StoreKV(x, x, tensor.KVSpan{Rows: 2, KV: kv})
	other := tensor.Ones(dev, tensor.F32, 2, 3, 4)
	wantError(t, "2 heads of 4", func() { tensor.StoreKV(other, other, tensor.KVSpan{Rows: 2, KV: kv}) })
	wantError(t, "2 heads of 4", func() { tensor.KVAttention(other, tensor.KVAttentionOptions{}, tensor.KVSpan{Rows: 2, KV: kv}) })
}

func TestARefusedStoreChangesNoKV(t *testing.T) {
	dev, sound, forgetful := device.CPU(), tensor.NewKV(tensor.F32), tensor.NewKV(tensor.F32)
	storeValues(dev, forgetful, 192, 1)
	forgetful.Forget(130)
	forgetful.Truncate(100)
	x := tensor.Ones(dev, tensor.F32, 2, 1, 1)
	wantError(t, "forgotten", func() { tensor.StoreKV(x, x, tensor.KVSpan{Rows: 1, KV: sound}, tensor.KVSpan{Rows: 1, KV: forgetful}) })
	if sound.Len() != 0 {
		t.Errorf("the KV counts %d positions that were never written", sound.Len())
	}
}
