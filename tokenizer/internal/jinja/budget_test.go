package jinja

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"strings"
	"testing"
)

// forever repeats a body 10¹⁰ times.
func forever(body string) string {
	return "{% set ns = namespace(v='x', l=[1]) %}{% set r = range(100000) %}" +
		"{% for i in r %}{% for j in r %}" + body + "{% endfor %}{% endfor %}"
}

func TestRunawayTemplatesMeetALimit(t *testing.T) {
	const (
		long = "{% set s = 'ab ' * 300000 %}"
		wide = "{% set ns = namespace(a=[], b=[]) %}{% for i in range(99) %}" + // two lists of 2⁹⁹ leaves
			"{% set ns.a = [ns.a, ns.a] %}{% set ns.b = [ns.b, ns.b] %}{% endfor %}"
	)
	for limit, sources := range map[string][]string{
		"the template is longer": {strings.Repeat("x", maxSource+1)},
		"tags and brackets are nested": {
			"{{ " + strings.Repeat("(", 1000) + strings.Repeat(")", 1000) + " }}",
			"{{ " + strings.Repeat("not ", 1000) + "1 }}",
			strings.Repeat("{% if 1 %}", 1000),
		},
		"values are nested": {
			"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
			"{% macro m(a=m()) %}{% endmacro %}{{ m() }}",
			"{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}",
			"{% set ns = namespace() %}{% set ns.self = ns %}{{ ns }}",
			"{% set l = [] %}{{ l.append(l) or l | tojson }}",
			"{{ 1" + strings.Repeat("|abs", 3000) + " }}",
		},
		"JSON is nested": {"{{ ('[' * 600 + ']' * 600) | from_json }}"},
		"steps": {
			forever(""),
			long + forever("{% if 'c' in s %}{% endif %}"),
			long + forever("{% if s | upper %}{% endif %}"),
			wide + "{{ ns.a == ns.b }}",
			"{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(99) }}",
		},
		"take more than 8 MiB": {
			forever(strings.Repeat("text ", 100)),
			forever("{% set ns.v = ns.v ~ ns.v %}"),
			forever("{% set ns.l = ns.l + ns.l %}"),
			forever("{% set ns.l = [ns.l, 'x' * 1000] %}"),
			long + "{{ s.replace('a', s) }}",
			long + "{{ range(1000) | join(s) }}",
			long + "{{ s | list }}",
			"{{ 'x' * 10 ** 18 }}", "{{ [1] * 10 ** 18 }}", "{{ 'x' | center(10 ** 12) }}",
			"{{ '%999999999999d' % 1 }}",
			"{{ '{:.999999999999f}'.format(1) }}", "{{ [1] | tojson(indent=10 ** 12) }}", "{{ [1] | slice(10 ** 12) }}",
		},
		"a range has more": {"{% for i in range(10 ** 10) %}{% endfor %}"},
		"64 bits":          {"{{ 9 ** (9 ** 9) }}"},
	} {
		for _, source := range sources {
			_, err := render(t.Context(), source, nil)
			if !errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), limit) {
				t.Errorf("%.200s: got %v, want the limit %q", source, err, limit)
			}
		}
	}
}

// expiring is a context that is cancelled once it has been asked a number of times.
type expiring struct {
	context.Context
	left int
}

func (c *expiring) Err() error {
	c.left--
	if c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancellingStopsARender(t *testing.T) {
	for _, looks := range []int{0, 10} {
		ctx := &expiring{t.Context(), looks}
		if _, err := render(ctx, forever(""), nil); !errors.Is(err, context.Canceled) || ctx.left != -1 {
			t.Errorf("after %d looks at the context: got %v, and %d more looks", looks, err, -1-ctx.left)
		}
	}
}

func TestLongConversationsFitInLinearMemory(t *testing.T) {
	const turns, turn = 20_000, `{"role": "user", "content": "A few words, and then a few words more."}`
	messages := json.RawMessage("[" + strings.Repeat(turn+",", turns-1) + turn + "]")
	for _, body := range []string{
		"{% set ns.text = ns.text + '<' + m.role + '>' + m.content | trim %}",
		"{% set ns.list = ns.list + [m] %}",
		"{{ m | tojson }}",
	} {
		source := "{% set ns = namespace(text='', list=[]) %}{% for m in messages %}" +
			body + "{% endfor %}{{ ns.text }}"
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := render(t.Context(), source, map[string]any{"messages": messages})
		runtime.ReadMemStats(&after)
		if perTurn := (after.TotalAlloc - before.TotalAlloc) / turns; err != nil || perTurn > 3000 {
			t.Errorf("%s: got %v, and %d bytes a turn", body, err, perTurn)
		}
	}
}
