package envelope

// IntervalParts returns the three parts of an Interval. It reports false for an infinity.
func IntervalParts(text []byte) (months, days, micros int64, ok bool) {
	p, ok := parseSpan(text)
	return p.months, p.days, p.micros, ok
}
