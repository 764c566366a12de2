package grammar

import (
	"context"
	"slices"
	"sync"

	"github.com/wick/wick/pipeline/internal/regex"
)

// Each format is narrowed to the usual spellings, which every validator and library takes.
const (
	dateFormat = `(?!0000)(?:\d{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|` +
		`(?:0[13578]|1[02])-31)|(?:\d\d` + everyFourth + `|` + everyFourth + `00)-02-29)`
	everyFourth    = `(?:0[48]|[2468][048]|[13579][26])`
	hourAndMinute  = `(?:[01]\d|2[0-3]):[0-5]\d`
	timeFormat     = hourAndMinute + `:[0-5]\d(?:\.\d{1,6})?(?:Z|[+-]` + hourAndMinute + `)`
	clockDuration  = `T(?:\d{1,4}H(?:\d{1,4}M(?:\d{1,6}S)?)?|\d{1,4}M(?:\d{1,6}S)?|\d{1,6}S)`
	durationFormat = `P(?:\d{1,4}W|` + clockDuration +
		`|(?:\d{1,4}Y(?:\d{1,4}M(?:\d{1,4}D)?)?|\d{1,4}M(?:\d{1,4}D)?|\d{1,4}D)(?:` + clockDuration + `)?)`

	octet      = `(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`
	ipv4Format = octet + `(?:\.` + octet + `){3}`
	hextet     = `[\da-fA-F]{1,4}`
	hextets    = hextet + `(?::` + hextet + `)*`
	ipv6Format = hextet + `(?::` + hextet + `){7}|(?!(?::*[^:]+:+){7}[^:])(?:` + hextets + `)?::(?:` + hextets + `)?`

	label       = `[a-zA-Z\d]+(?:-[a-zA-Z\d]+)*`
	shortHost   = `(?![a-zA-Z\d.-]{64})`
	hostFormat  = shortHost + `(?:` + label + `\.)*(?=[a-zA-Z])` + label
	emailFormat = `(?![^@]{65})[\w+-]+(?:[.'][\w+-]+)*@` + shortHost + `(?:` + label + `\.)+[a-zA-Z]{2,}`

	inPath    = `(?:[\w.~!$&'()*+,;=:@/-]|%[\da-fA-F]{2})`
	pathEnd   = `(?:\?(?:` + inPath + `|\?)*)?(?:#(?:` + inPath + `|\?)*)?`
	port      = `(?::(?:[1-9]\d{0,3}|[1-5]\d{4}))?`
	location  = `://(?:` + hostFormat + `|` + ipv4Format + `)` + port + `(?:/` + inPath + `*)?` + pathEnd
	uriFormat = `(?!file:)[a-z][a-z\d+.-]*` + location + `|(?:file:///|(?:mailto|urn|tel|data):\w)` + inPath + `*`
	reference = uriFormat + `|(?!//|[^/?#]*:)` + inPath + `*` + pathEnd
)

func uuidFormat(version, variant string) string {
	const hex = `[\da-fA-F]`
	return hex + `{8}-` + hex + `{4}-` + version + hex + `{3}-` + variant + hex + `{3}-` + hex + `{12}`
}

// base64Format leaves no bits over in the last digit.
func base64Format(digit, padding string) string {
	return `(?:` + digit + `{4})*(?:` + digit + `[AQgw]` + padding + padding +
		`|` + digit + `{2}[AEIMQUYcgkosw048]` + padding + `)?`
}

var formats = map[string]func() *regex.Expression{
	"date": fixed(dateFormat), "time": fixed(timeFormat), "date-time": fixed(dateFormat + "T" + timeFormat),
	"duration": fixed(durationFormat),
	"email":    fixed(emailFormat), "idn-email": fixed(emailFormat),
	"hostname": fixed(hostFormat), "idn-hostname": fixed(hostFormat),
	"ipv4": fixed(ipv4Format), "ipv6": fixed(ipv6Format), "ipvanyaddress": fixed(ipv4Format + "|" + ipv6Format),
	"uri": fixed(uriFormat), "iri": fixed(uriFormat), "url": fixed(uriFormat),
	"uri-reference": fixed(reference), "iri-reference": fixed(reference),
	"json-pointer": fixed(`(?:/(?:[^/~]|~[01])*)*`),

	"uuid":  fixed(uuidFormat(`[\da-fA-F]`, `[\da-fA-F]`)),
	"uuid1": fixed(uuidFormat("1", "[89abAB]")), "uuid3": fixed(uuidFormat("3", "[89abAB]")),
	"uuid4": fixed(uuidFormat("4", "[89abAB]")), "uuid5": fixed(uuidFormat("5", "[89abAB]")),
	"uuid7": fixed(uuidFormat("7", "[89abAB]")),

	"byte": fixed(base64Format(`[A-Za-z\d+/]`, "=")), "base64": fixed(base64Format(`[A-Za-z\d+/]`, "=")),
	"base64url": fixed(base64Format(`[\w-]`, "=")),
}

// freeFormats are those of any string, and those that are for numbers.
var freeFormats = []string{
	"", "password", "binary", "path", "file-path", "directory-path", "int32", "int64", "float", "double",
}

var (
	webAddress = fixed(`https?` + location)
	bareName   = fixed(`\w[\w.-]*`)
)

// fixed returns an expression of this package, which is parsed when it is first needed.
func fixed(source string) func() *regex.Expression {
	return sync.OnceValue(func() *regex.Expression {
		e, err := regex.Parse(source, &regex.Budget{Context: context.Background()})
		if err != nil {
			panic(err)
		}
		return e.Whole()
	})
}

// formatNamed returns the expression for a format, which is nil if that is unknown or allows anything.
func formatNamed(name string, length span) (e *regex.Expression, known bool) {
	const httpURLLength = 2083 // All that tells pydantic's HttpUrl from other addresses is this limit.
	if name == "uri" && length.hi == httpURLLength {
		return webAddress(), true
	} else if format := formats[name]; format != nil {
		return format(), true
	}
	return nil, slices.Contains(freeFormats, name)
}
