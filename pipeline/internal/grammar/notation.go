package grammar

// A Notation is a way to write a tool's arguments that differs from JSON. What it leaves zero is as in JSON.
type Notation struct {
	True, False, Null string
	Quote             string // a string is raw text between two of these, and never contains one
	BareKeys          bool   // keys have no quotes
	Compact           bool   // there is no white space
	Frame             *Frame // for the outermost object, in place of braces
}

// A Frame writes each argument as BeforeKey, a bare key, AfterKey, the value and AfterValue.
type Frame struct {
	BeforeKey, AfterKey, AfterValue string
	Separator                       string // between two arguments
	RawStrings                      bool   // an argument that is a string is raw text, which never contains AfterValue's tag
}
