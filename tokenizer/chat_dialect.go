package tokenizer

import (
	"errors"
	"regexp"
	"time"

	"github.com/ardanlabs/jinja"
)

var toJSONFilter = regexp.MustCompile(`\|\s*tojson\b`)

// adaptTemplate rewrites a template so that the engine reads it as transformers' Jinja environment does.
func adaptTemplate(source string) string {
	return toJSONFilter.ReplaceAllString(source, "|python_tojson")
}

// templateFunctions returns the functions and filters that replace the engine's own.
func templateFunctions() map[string]jinja.Value {
	return map[string]jinja.Value{"python_tojson": jinja.NewCallable("tojson", toJSON)}
}

// timeLayouts maps C's strftime directives to Go's layouts.
var timeLayouts = map[string]string{
	"%Y": "2006", "%y": "06", "%m": "01", "%-m": "1", "%B": "January", "%b": "Jan", "%d": "02", "%-d": "2", "%e": "_2",
	"%j": "002", "%A": "Monday", "%a": "Mon", "%H": "15", "%I": "03", "%-I": "3", "%M": "04", "%S": "05", "%p": "PM",
	"%F": time.DateOnly, "%T": time.TimeOnly, "%R": "15:04", "%D": "01/02/06", "%%": "%",
}

var timeDirective = regexp.MustCompile(`%-?.`)

func strftimeFunction(now time.Time) jinja.Value {
	return jinja.NewCallable("strftime_now", func(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
		if len(args) != 1 || !args[0].IsString() {
			return jinja.None(), errors.New("strftime_now takes one string")
		}
		var err error
		text := timeDirective.ReplaceAllStringFunc(args[0].AsString(), func(directive string) string {
			layout, ok := timeLayouts[directive]
			if !ok {
				err = unsupportedError{"strftime directive", directive}
			}
			return now.Format(layout)
		})
		return jinja.NewString(text), err
	})
}
