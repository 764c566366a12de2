package llamacpp

import (
	"regexp"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
)

// The names that checkpoints customarily give to each role.
var (
	tableLike      = regexp.MustCompile(`position|token_type|(^|\.)(wpe|codebook)\.`)
	classifierLike = regexp.MustCompile(`(^|\.)(pooler|classifier|pre_classifier|score)\.`)
	headLike       = regexp.MustCompile(`(^|\.)(lm_head|proj_out)\.weight$`)
	embeddingLike  = regexp.MustCompile(`(^|\.)(embed_tokens|wte|word_embeddings)\.weight$`)
	valueLike      = regexp.MustCompile(`\.\d+\.(.*\.)?(v_proj|qkv_proj|c_attn|value|v_lin)\.`)
	downLike       = regexp.MustCompile(`\.\d+\.((.*\.)?(down_proj|fc2|lin2)|mlp\.c_proj|output\.dense)\.`)
	// A stack of matrices, such as a layer's experts, is often a bare parameter.
	stackLike  = regexp.MustCompile(`expert|_proj$`)
	kernelLike = regexp.MustCompile(`(?i)conv`)
)

// guessRole serves the weights that no family declares, such as those of a user's own model.
func guessRole(name string, a array.Array) role {
	switch {
	case tableLike.MatchString(name):
		return roleTable
	case classifierLike.MatchString(name):
		return roleClassifier
	case !looksMultiplied(name, a):
		return roleOther
	case headLike.MatchString(name):
		return roleHead
	case embeddingLike.MatchString(name):
		return roleEmbedding
	case valueLike.MatchString(name):
		return roleValue
	case downLike.MatchString(name):
		return roleDown
	case len(a.Shape) == 3:
		return roleExpert
	}
	return roleProjection
}

// looksMultiplied reports whether a weight is a matrix, or a stack of them. A convolution's kernel has a stack's rank,
// but rows of a few taps.
func looksMultiplied(name string, a array.Array) bool {
	if len(a.Shape) != 3 {
		return len(a.Shape) == 2 && weightSuffix.MatchString(name)
	}
	named := weightSuffix.MatchString(name) || stackLike.MatchString(name)
	return named && a.Shape[2]%dtype.Q8_0.BlockLen() == 0 && !kernelLike.MatchString(name)
}
