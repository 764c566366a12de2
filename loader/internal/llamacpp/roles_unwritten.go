package llamacpp

import "maps"

// These families are quantised as they load, but never written as GGUF. They declare their roles alone.
func init() {
	for _, modelType := range []string{"camembert", "roberta", "xlm-roberta"} {
		declareRoles(modelType, bertWeights)
		declaredRoles[modelType]["classifier.dense"] = roleClassifier
		declaredRoles[modelType]["classifier.out_proj"] = roleClassifier
	}
	declaredRoles["distilbert"] = Roles{
		"embeddings.word_embeddings": roleEmbedding, "embeddings.position_embeddings": roleTable,
		"layer.N.attention.q_lin": roleProjection, "layer.N.attention.k_lin": roleProjection,
		"layer.N.attention.v_lin": roleValue, "layer.N.attention.out_lin": roleProjection,
		"layer.N.ffn.lin1": roleProjection, "layer.N.ffn.lin2": roleDown,
		"pre_classifier": roleClassifier, "classifier": roleClassifier,
	}

	declaredRoles["mpnet"], declaredRoles["deberta-v2"] = mpnetRoles(), debertaRoles()
	declaredRoles["bart"] = bartRoles()
	declaredRoles["marian"] = declaredRoles["bart"]

	whisper := Roles{
		"decoder.embed_tokens": roleEmbedding, "proj_out": roleHead,
		"encoder.embed_positions": roleTable, "decoder.embed_positions": roleTable,
	}
	for _, layer := range []string{"encoder.layers.N.", "decoder.layers.N."} {
		whisper.addAttention(layer+"self_attn.", "out_proj")
		whisper[layer+"fc1"], whisper[layer+"fc2"] = roleProjection, roleDown
	}
	whisper.addAttention("decoder.layers.N.encoder_attn.", "out_proj")

	mimi := Roles{
		"quantizer.semantic_residual_vector_quantizer.layers.N.codebook.embed_sum": roleTable,
		"quantizer.acoustic_residual_vector_quantizer.layers.N.codebook.embed_sum": roleTable,
	}
	for _, layer := range []string{"encoder_transformer.layers.N.", "decoder_transformer.layers.N."} {
		mimi.addAttention(layer+"self_attn.", "o_proj")
		mimi[layer+"mlp.fc1"], mimi[layer+"mlp.fc2"] = roleProjection, roleDown
	}
	declaredRoles["whisper"], declaredRoles["mimi"] = whisper, mimi
}

func mpnetRoles() Roles {
	const attention = "encoder.layer.N.attention.attn."
	roles := maps.Clone(declaredRoles["roberta"])
	maps.Copy(roles, Roles{
		attention + "q": roleProjection, attention + "k": roleProjection, attention + "v": roleValue,
		attention + "o": roleProjection, "encoder.relative_attention_bias": roleTable,
	})
	return roles
}

func debertaRoles() Roles {
	const attention = "encoder.layer.N.attention.self."
	roles := maps.Clone(declaredRoles["roberta"])
	maps.Copy(roles, Roles{
		attention + "query_proj": roleProjection, attention + "pos_query_proj": roleProjection,
		attention + "key_proj": roleProjection, attention + "pos_key_proj": roleProjection,
		attention + "value_proj": roleValue, "embeddings.embed_proj": roleProjection,
		"encoder.rel_embeddings": roleTable, "qa_outputs": roleClassifier,
	})
	return roles
}

func bartRoles() Roles {
	roles := Roles{
		"shared": roleEmbedding, "lm_head": roleHead, "final_logits_bias": roleOther,
		"classification_head.dense": roleClassifier, "classification_head.out_proj": roleClassifier,
	}
	for _, stack := range []string{"encoder.", "decoder."} {
		roles[stack+"embed_tokens"], roles[stack+"embed_positions"] = roleEmbedding, roleTable
		roles[stack+"layers.N.fc1"], roles[stack+"layers.N.fc2"] = roleProjection, roleDown
		roles.addAttention(stack+"layers.N.self_attn.", "out_proj")
	}
	roles.addAttention("decoder.layers.N.encoder_attn.", "out_proj")
	return roles
}

func (roles Roles) addAttention(prefix, output string) {
	roles[prefix+"q_proj"], roles[prefix+"k_proj"] = roleProjection, roleProjection
	roles[prefix+"v_proj"], roles[prefix+output] = roleValue, roleProjection
}
