package task

// redacted is an error whose message does not show the values that config providers gave.
type redacted struct {
	text  string
	cause error
}

func (r redacted) Error() string { return r.text }
func (r redacted) Unwrap() error { return r.cause }

func (c *base) redact(err error) error {
	if err == nil {
		return nil
	}
	return redacted{c.config.Redact(err.Error()), err}
}
