package llamacpp

import (
	"regexp"

	"github.com/wick/wick/loader/internal/array"
)

// A role is what a weight does in its model, which decides its type in a [Mix].
type role int

const (
	roleOther role = iota // such as a bias or a convolution's kernel
	roleNorm

	// These are small, and models add or slice some of them directly. Quantising them saves nothing and loses much.
	roleTable      // of positions or token types, or a codebook
	roleClassifier // with its pooler
	roleRouter     // chooses among experts

	roleEmbedding  // of the tokens
	roleHead       // gives the logits of the tokens
	roleValue      // attention's values, alone or fused with the queries and keys
	roleDown       // the last matrix of a feed-forward, or a stack of those of its experts
	roleExpert     // any other stack of experts' matrices
	roleProjection // any other matrix
)

func (r role) isSmall() bool     { return r == roleTable || r == roleClassifier || r == roleRouter }
func (r role) isQuantized() bool { return r >= roleEmbedding }

// Roles holds the roles that a family declares, by transformers' name for the module, without the model's prefix and
// with N for each number: "layers.N.mlp.down_proj".
type Roles map[string]role

var declaredRoles = map[string]Roles{} // by model_type

// RolesOf returns the roles of the weights of a model_type, or nil for an unknown one.
func RolesOf(modelType string) Roles { return declaredRoles[modelType] }

func declareRoles(modelType string, l layout) {
	roles := Roles{}
	for _, module := range l.top {
		roles[bare(module.name)] = module.role
	}
	for _, module := range l.layer {
		roles[bare(l.layers)+"N."+module.name] = module.role
	}
	for _, s := range l.stacks {
		for _, module := range s.layer {
			roles[s.inTransformers+"N."+listIndex.ReplaceAllString(module.name, ".N.")] = module.role
		}
	}
	for _, parameter := range l.parameters {
		roles[bare(l.layers)+"N."+weightSuffix.ReplaceAllString(parameter.name, "")] = parameter.role
	}
	declaredRoles[modelType] = roles
}

var (
	weightSuffix = regexp.MustCompile(`(^|\.)weight(_t)?$`)
	listIndex    = regexp.MustCompile(`\.\d+\.`)
)

func (roles Roles) declared(name string) (role, bool) {
	name, _ = stackName(name)
	r, ok := roles[listIndex.ReplaceAllString(weightSuffix.ReplaceAllString(bare(name), ""), ".N.")]
	return r, ok
}

// of returns the role of a weight, given by its name in transformers.
func (roles Roles) of(name string, a array.Array) role {
	if r, ok := roles.declared(name); ok {
		return r
	}
	if roles != nil && towerWeight.MatchString(name) { // llama.cpp's quantiser leaves these to the mmproj file
		return roleOther
	}
	return guessRole(name, a)
}
