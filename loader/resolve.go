package loader

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// resolve completes the location with what only the model's files can tell: which GGUF file a hub name stands for, or
// in which folder the encoder lies. Call it before using the location.
func (c *Checkpoint) resolve(ctx context.Context) error {
	_, err := c.resolved.get(func() (done struct{}, err error) {
		var file string
		switch {
		case c.file != "":
			return done, nil
		case c.tag != "":
			file, err = c.findTag(ctx)
		case c.repo != nil:
			file, err = c.findDefaultGGUF(ctx)
		}
		if err != nil {
			return done, err
		}
		if file == "" {
			return done, c.findEncoder(ctx)
		}
		c.file, c.gguf = file, true
		return done, nil
	})
	return err
}

// findDefaultGGUF returns the file that a bare hub name stands for, if the model comes only as GGUF files.
func (c *Checkpoint) findDefaultGGUF(ctx context.Context) (string, error) {
	names, err := c.knownFiles(ctx)
	if err != nil || slices.Contains(names, adapterConfigFile) {
		return "", err
	}
	// Many GGUF repositories have a config.json too, so the weights decide.
	if slices.Contains(names, configFile) || slices.Contains(names, modulesFile) {
		for _, name := range names {
			dir, base := path.Split(strings.TrimSuffix(name, indexSuffix))
			if (base == weightsFile || base == "pytorch_model.bin") && (dir == "" || strings.HasPrefix(dir, "0_")) {
				return "", nil
			}
		}
	}
	return c.pickReachable(ctx, names, ""), nil
}

// knownFiles returns a hub model's files or, without a listing, the cached ones. It insists on the listing only for a
// model that has no config.json.
func (c *Checkpoint) knownFiles(ctx context.Context) ([]string, error) {
	if names := c.repo.Listed(); names != nil {
		return names, nil
	}
	_, err := c.repo.Path(ctx, configFile) // brings the listing along
	if errors.Is(err, fs.ErrNotExist) && len(c.repo.Cached()) == 0 {
		names, err := c.repo.List(ctx)
		if errors.Is(err, ErrOffline) || ctx.Err() != nil {
			return nil, err
		}
		return names, nil // That there is no config.json says more than that there is no listing.
	}
	if names := c.repo.Listed(); names != nil {
		return names, nil
	}
	if err == nil {
		return nil, nil
	}
	return c.repo.Cached(), optional(err)
}
