package loader

import "context"

// resolve completes the location with what only the model's files can tell. Call it before using the location.
func (c *Checkpoint) resolve(ctx context.Context) error {
	_, err := c.resolved.get(func() (struct{}, error) { return struct{}{}, ctx.Err() })
	return err
}
