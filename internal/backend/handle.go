package backend

// Handle lets package device hand a Backend to package tensor without exporting it: device.Device embeds a
// Handle, and Of and ProfileOf unwrap it.
type Handle struct {
	backend Backend
	profile *Profile
}

// NewHandle wraps b.
func NewHandle(b Backend) Handle { return Handle{b, new(Profile)} }

type holder interface{ unwrap() Handle }

func (h Handle) unwrap() Handle { return h }

// Of returns the Backend of a value that embeds a Handle.
func Of(h holder) Backend { return h.unwrap().backend }

// ProfileOf returns the Profile of a value that embeds a Handle.
func ProfileOf(h holder) *Profile { return h.unwrap().profile }
