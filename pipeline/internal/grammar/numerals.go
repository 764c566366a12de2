package grammar

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// numerals builds the rules for multiples of a step, whose last few digits stand after a point.
type numerals struct {
	decimals int
	step     int64
	rules    map[numeral]*Rule
}

// A numeral is the digits still to come: they lie from lo to hi, and must make up for the remainder of those before.
type numeral struct {
	lo, hi    string
	remainder int64
}

// magnitudes matches the numerals from lo, but at least floor, to hi.
// They have up to so many digits, or as many as lo needs.
func (n *numerals) magnitudes(lo, hi *big.Int, floor int64, digits int) *Rule {
	if lo == nil || lo.Cmp(big.NewInt(floor)) < 0 {
		lo = big.NewInt(floor)
	}
	if hi != nil && hi.Cmp(lo) < 0 {
		return nil
	}
	least := fmt.Sprintf("%0*d", n.decimals+1, lo)
	most := strings.Repeat("9", max(digits, len(least)))
	if hi != nil && len(hi.String()) <= len(most) {
		most = fmt.Sprintf("%0*d", n.decimals+1, hi)
	}
	var rules []*Rule
	for length := len(least); length <= len(most); length++ {
		from := numeral{lo: "1" + strings.Repeat("0", length-1), hi: strings.Repeat("9", length)}
		if length == len(least) {
			from.lo = least
		}
		if length == len(most) {
			from.hi = most
		}
		rules = append(rules, n.digits(from))
	}
	return Choice(rules...)
}

func (n *numerals) digits(from numeral) *Rule {
	rule, known := n.rules[from]
	if known || len(n.rules) > maxNumerals {
		return rule
	}
	left := len(from.lo)
	if missing := (n.step - from.remainder) % n.step; missing > 0 && len(strconv.FormatInt(missing, 10)) > left {
		return nil
	}
	if left > 0 {
		rule = n.nextDigit(from)
	}
	if left == n.decimals {
		rule = Sequence(Text("."), rule)
	}
	if left <= n.decimals && from.remainder == 0 && strings.Trim(from.lo, "0") == "" { // The rest may be zeros.
		rule = optional(rule)
	}
	n.rules[from] = rule
	return rule
}

func (n *numerals) nextDigit(from numeral) *Rule {
	after := len(from.lo) - 1
	zeros, nines, weight := strings.Repeat("0", after), strings.Repeat("9", after), 1%n.step
	for range after {
		weight = weight * 10 % n.step
	}
	var rules []*Rule
	var rest *Rule // after each of the digits from start on
	start := from.lo[0]
	for d := start; d <= from.hi[0]; d++ {
		next := numeral{zeros, nines, (from.remainder + int64(d-'0')*weight) % n.step}
		if d == from.lo[0] {
			next.lo = from.lo[1:]
		}
		if d == from.hi[0] {
			next.hi = from.hi[1:]
		}
		if r := n.digits(next); r != rest {
			rules, rest, start = append(rules, Sequence(between(start, d-1), rest)), r, d
		}
	}
	return Choice(append(rules, Sequence(between(start, from.hi[0]), rest))...)
}
