package backend

// Handle lets package device hand a Backend to package tensor without exporting it: device.Device embeds a
// Handle, and Of unwraps it.
type Handle struct{ b Backend }

// NewHandle wraps b.
func NewHandle(b Backend) Handle { return Handle{b} }

func (h Handle) unwrap() Backend { return h.b }

// Of returns the Backend of a value that embeds a Handle.
func Of(holder interface{ unwrap() Backend }) Backend { return holder.unwrap() }
