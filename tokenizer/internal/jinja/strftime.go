package jinja

import (
	"fmt"
	"strings"
	"time"
)

// timeLayouts maps C's strftime directives to Go's layouts.
var timeLayouts = map[byte]string{
	'Y': "2006", 'y': "06", 'm': "01", 'B': "January", 'b': "Jan", 'h': "Jan", 'd': "02", 'e': "_2", 'j': "002",
	'A': "Monday", 'a': "Mon", 'H': "15", 'I': "03", 'M': "04", 'S': "05", 'p': "PM", 'P': "pm",
	'F': time.DateOnly, 'T': time.TimeOnly, 'X': time.TimeOnly, 'R': "15:04", 'r': "03:04:05 PM",
	'D': "01/02/06", 'x': "01/02/06", 'c': time.ANSIC, 'n': "\n", 't': "\t", '%': "%",
	'z': "", 'Z': "", // transformers' clock has no time zone
}

func strftimeNow(c *call) any {
	format := c.text(c.required(0, "format"))
	return c.capture(func() {
		for {
			before, after, found := strings.Cut(format, "%")
			c.write(before)
			if !found {
				return
			}
			after, unpadded := strings.CutPrefix(after, "-")
			if after == "" {
				c.write("%")
				return
			}
			text := timeField(c.now, after)
			if unpadded && len(text) > 1 {
				text = strings.TrimLeft(text[:len(text)-1], "0 ") + text[len(text)-1:]
			}
			c.spend(4)
			c.write(text)
			format = after[1:]
		}
	})
}

// timeField returns the text for the directive whose letter begins s.
func timeField(t time.Time, s string) string {
	if layout, ok := timeLayouts[s[0]]; ok {
		return t.Format(layout)
	}
	weekday, sinceMonday := int(t.Weekday()), (int(t.Weekday())+6)%7
	isoYear, isoWeek := t.ISOWeek()
	switch s[0] {
	case 'w':
		return fmt.Sprint(weekday)
	case 'u':
		return fmt.Sprint(sinceMonday + 1)
	case 'U':
		return fmt.Sprintf("%02d", (t.YearDay()+6-weekday)/7)
	case 'W':
		return fmt.Sprintf("%02d", (t.YearDay()+6-sinceMonday)/7)
	case 'V':
		return fmt.Sprintf("%02d", isoWeek)
	case 'G':
		return fmt.Sprint(isoYear)
	case 'k':
		return fmt.Sprintf("%2d", t.Hour())
	case 'l':
		return fmt.Sprintf("%2s", t.Format("3"))
	case 'f':
		return fmt.Sprintf("%06d", t.Nanosecond()/1000)
	case 's':
		return fmt.Sprint(t.Unix())
	}
	unsupported("the strftime directive %%%.1s", s)
	return ""
}
