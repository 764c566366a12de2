package schedule

import "time"

// odds learns how often a job takes the draft model's guesses, by the model's own confidence in them. That depends on
// the text, and on how the job samples.
type odds struct {
	right, tried [5]float64
}

func (o *odds) bin(confidence float64) int {
	return min(int(confidence*float64(len(o.tried))), len(o.tried)-1)
}

// of returns the chance that a guess is taken. Until there is evidence, it goes by the confidence.
func (o *odds) of(confidence float64) float64 {
	const trust = 4 // as so many guesses
	bin := o.bin(confidence)
	return (o.right[bin] + trust*(0.2+0.8*confidence)) / (o.tried[bin] + trust)
}

// mean returns the chance for a guess that has yet to be made.
func (o *odds) mean() float64 {
	right, tried := 3.0, 4.0
	for bin := range o.tried {
		right, tried = right+o.right[bin], tried+o.tried[bin]
	}
	return right / tried
}

func (o *odds) record(confidence float64, right bool) {
	const memory = 0.97
	bin := o.bin(confidence)
	o.right[bin], o.tried[bin] = memory*o.right[bin], memory*o.tried[bin]+1
	if right {
		o.right[bin]++
	}
}

// costs measures what drafting costs and yields. A guess pays if the tokens that it is expected to add are more than
// steps would otherwise give in the time that it takes. Times are in seconds, and recent ones count most.
type costs struct {
	guess     float64 // a step of the draft model
	guessing  float64 // those since the model's latest step
	unchecked int     // the model's steps since one was given a guess

	// These are means over the model's steps.
	steps                    float64
	tokens, total            float64 // what a step yields, and its time with that of its guesses
	rows, time               float64
	rowsSquared, rowsAndTime float64
	row                      float64 // what one more row adds to a step
}

func (c *costs) recordGuess(elapsed time.Duration) {
	if c.guess == 0 {
		c.guess = elapsed.Seconds()
	}
	c.guess += (elapsed.Seconds() - c.guess) / 8
	c.guessing += elapsed.Seconds()
}

// recordStep takes a step of the model that had no part of a prompt.
func (c *costs) recordStep(rows, tokens int, elapsed time.Duration) {
	const memory = 32 // steps
	c.steps = min(c.steps+1, memory)
	x, y := float64(rows), elapsed.Seconds()
	update := func(mean *float64, value float64) { *mean += (value - *mean) / c.steps }
	update(&c.tokens, float64(tokens))
	update(&c.total, y+c.guessing)
	update(&c.rows, x)
	update(&c.time, y)
	update(&c.rowsSquared, x*x)
	update(&c.rowsAndTime, x*y)
	if variance := c.rowsSquared - c.rows*c.rows; variance > 0.02 && c.steps > 4 {
		// A row cannot add more than its share, as it does when arithmetic limits the step and not memory.
		c.row = min(max((c.rowsAndTime-c.rows*c.time)/variance, 0), c.time/c.rows)
	}
	c.guessing = 0
	c.unchecked++
}

// inTokens returns the tokens that steps yield in the given time.
func (c *costs) inTokens(seconds float64) float64 {
	if c.total == 0 {
		return 0
	}
	return seconds * c.tokens / c.total
}

// probeIsDue reports whether to try a guess regardless, because the costs change with the batch and the odds with the
// text.
func (c *costs) probeIsDue() bool { return c.unchecked >= 24 }

// worthChecking reports whether a guess, with this chance that it and all before it are right, repays its row.
func (c *costs) worthChecking(chance float64) bool {
	const least = 0.05
	return chance > max(least, c.inTokens(c.row)) || c.probeIsDue()
}

// worthAnotherGuess reports whether a step of the draft model for these parts is likely to pay.
func (c *costs) worthAnotherGuess(parts []*part) bool {
	gain := 0.0
	for _, p := range parts {
		gain += max(0, p.chance*p.odds.mean()-c.inTokens(c.row))
	}
	return gain > c.inTokens(c.guess) || c.probeIsDue()
}
