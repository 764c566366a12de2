package grammar

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// exactNumber returns the value of a number that has no more than a float64's range, or nil for anything else.
func exactNumber(value any) *big.Rat {
	const longest, farthest = 400, 400
	text, _ := value.(json.Number)
	_, exponent, _ := strings.Cut(strings.ToLower(string(text)), "e")
	e, _ := strconv.Atoi(exponent)
	if _, err := text.Float64(); err != nil || len(text) > longest || e < -farthest || e > farthest {
		return nil
	}
	n, _ := new(big.Rat).SetString(string(text))
	return n
}

type digest = [sha256.Size]byte

// identity returns a digest that is the same for the values that JSON Schema holds equal, such as 1 and 1.0.
func identity(value any) digest {
	var text strings.Builder
	var write func(value any)
	write = func(value any) {
		switch v := value.(type) {
		case string:
			text.WriteString(strconv.Quote(v))
		case []any:
			text.WriteString("[")
			for _, item := range v {
				write(item)
			}
			text.WriteString("]")
		case *object:
			text.WriteString("{")
			for _, key := range slices.Sorted(slices.Values(v.keys)) {
				write(key)
				write(v.values[key])
			}
			text.WriteString("}")
		default:
			if n := exactNumber(v); n != nil {
				value = n
			}
			fmt.Fprint(&text, value, ",")
		}
	}
	write(value)
	return sha256.Sum256([]byte(text.String()))
}

// values returns those that all the schemas' lists have, if there is a list.
func (c *compilation) values(all conjunction) (values []any, listed bool) {
	lists := slices.DeleteFunc(slices.Clone(all), func(s *schema) bool { return !s.listed })
	switch len(lists) {
	case 0:
		return nil, false
	case 1:
		return lists[0].values, true
	}
	for _, s := range lists {
		if s.idSet == nil {
			s.idSet = map[digest]bool{}
			for _, value := range s.values {
				id := identity(value)
				s.ids, s.idSet[id] = append(s.ids, id), true
			}
		}
	}
	shortest := slices.MinFunc(lists, func(a, b *schema) int { return len(a.values) - len(b.values) })
	if !c.spend(len(shortest.values) * len(lists) / 32) {
		return nil, true
	}
	for i, id := range shortest.ids {
		if lists.find(func(s *schema) bool { return !s.idSet[id] }) == nil {
			values = append(values, shortest.values[i])
		}
	}
	return values, true
}

func distinct(values []any) (once []any) {
	seen := map[digest]bool{}
	for _, value := range values {
		if id := identity(value); !seen[id] {
			seen[id], once = true, append(once, value)
		}
	}
	return once
}
