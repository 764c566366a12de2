package pipeline

func (r *resources) checkFiles() error {
	if r.checkpoint == nil {
		return nil
	}
	return r.checkpoint.CheckFiles()
}

// CheckFiles implements [Task].
func (g *Generator) CheckFiles() error { return g.resources.checkFiles() }

// CheckFiles implements [Task].
func (e *Embedder) CheckFiles() error { return e.reader.resources.checkFiles() }

// CheckFiles implements [Task].
func (r *Reranker) CheckFiles() error { return r.reader.resources.checkFiles() }

// CheckFiles implements [Task].
func (c *Classifier) CheckFiles() error { return c.reader.resources.checkFiles() }

// CheckFiles implements [Task].
func (t *Transcriber) CheckFiles() error { return t.resources.checkFiles() }

// CheckFiles implements [Task].
func (c *Codec) CheckFiles() error { return c.resources.checkFiles() }
