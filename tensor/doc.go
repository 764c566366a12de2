// Package tensor provides n-dimensional arrays with PyTorch's semantics, on the CPU or a GPU.
//
// A [Tensor] carries its element type and device at run time. Operations are eager and return new tensors; those
// that return views share their operand's storage, and those that change an operand say so in their names.
// Dimensions may be negative, counting from the last.
//
// # Errors
//
// A misused operation panics with an [*Error] that names it and the shapes involved, so that a formula stays one
// line. [Try] turns such a panic into an error.
//
// # Memory
//
// Tensors are garbage-collected and need no care. In a loop that must not allocate, [Scoped], [Chain] and [Within]
// take the buffers of intermediate results from a pool and hand them back at once.
//
// Any number of goroutines may read a tensor that is outside every scope.
//
// # Precision
//
// Products with 16-bit weights are computed in F32, unless [WithPrecision] allows less.
package tensor
